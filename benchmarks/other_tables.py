"""Table 2 on the Amazon and Douban ratings of the public logs, which are not the paper's."""

import argparse
import tempfile
from pathlib import Path

import sdsp
from sdsp.report.terminal import print_exhibits

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--data", type=Path, required=True, help="holds amazon-2014/ and douban/")
options.add_argument("--out", type=Path, default="runs", help="a second run resumes")
arguments = options.parse_args()
data = arguments.data.absolute()

with tempfile.TemporaryDirectory() as scratch:
    amazon = Path(scratch, "amazon")
    amazon.mkdir()
    for name in ("amazon_clothing", "baby", "office"):
        (amazon / name.removeprefix("amazon_")).symlink_to(data / "amazon-2014" / name)
    layouts = {
        "douban": {"data.path": data / "douban"},
        "amazon": {
            "data.path": amazon,
            "data.files": "*/*",
            "data.domain": "folder",
            "data.groups": {},
            "data.separator": "tab",
            "data.columns": ["reviewerID", "asin", "overall"],
        },
    }
    for spec, layout in layouts.items():
        made = sdsp.reproduce("table2", layout, spec=spec, out=arguments.out / spec)
        print_exhibits(made.exhibits.values())
