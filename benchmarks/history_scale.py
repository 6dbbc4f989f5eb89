"""The time and memory that building history takes on one core, for a made-up log."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.data.loading import load_dataset
from sdsp.data.with_history import with_history
from sdsp.spec.loading import load_spec

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--rows", type=int, default=10_000_000)
options.add_argument("--refresh", default="0s")
options.add_argument("--log", type=Path, help=argparse.SUPPRESS)
arguments = options.parse_args()


def gibibytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def encoded(log):
    columns = {"user": "user", "item": "item", "time": "time", "allow_copies": True}
    ids = {"categorical": ["user", "item"], "history": ["user", "item"]}
    data = {"source": "table", "path": log, "refresh": arguments.refresh} | columns | ids
    return load_dataset(load_spec({"data": data}).settings())


if arguments.log:  # in a process of its own, whose peak is that of a trial's
    data, before, began = encoded(arguments.log), gibibytes("VmRSS"), time.process_time()
    with_history(data, np.ones(len(data.encoder.domains), bool))
    seconds, peak = time.process_time() - began, gibibytes("VmHWM")
    print(f"{arguments.rows:,} rows: {seconds:.1f} s; from {before:.2f} GiB to {peak:.2f} at most")
else:
    random, rows = np.random.default_rng(0), arguments.rows
    with tempfile.TemporaryDirectory() as scratch:
        pd.DataFrame(
            {
                "time": 1_700_000_000 + np.sort(random.integers(30 * 86_400, size=rows)),
                "user": (rows / 20 * random.random(rows) ** 2).astype(int),
                "item": (rows / 100 * random.random(rows) ** 3).astype(int),
                "domain": random.integers(5, size=rows),
                "label": random.random(rows) < 0.1,
            }
        ).to_parquet(log := Path(scratch, "log.parquet"))
        encoded(log)
        subprocess.run([sys.executable, *sys.argv, "--log", log], check=True)
