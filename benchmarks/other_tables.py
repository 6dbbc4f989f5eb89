"""Table 2 on the Amazon and Douban ratings of the public logs, which are not the paper's."""

import argparse
import tempfile
from pathlib import Path

from common import amazon_layout

import sdsp
from sdsp.cli.printing import print_exhibits

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--data", type=Path, required=True, help="holds amazon-2014/ and douban/")
options.add_argument("--out", type=Path, default="runs", help="a second run resumes")
arguments = options.parse_args()
data = arguments.data.absolute()

with tempfile.TemporaryDirectory() as scratch:
    layouts = {
        "douban": {"data.path": data / "douban"},
        "amazon": amazon_layout(data, Path(scratch)),
    }
    for spec, layout in layouts.items():
        made = sdsp.reproduce("table2", layout, spec=spec, out=arguments.out / spec)
        print_exhibits(made)
