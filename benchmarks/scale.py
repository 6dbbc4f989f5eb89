"""Reading and encoding a log as it grows, and scoring a million rows."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import SDSP
from made_up_log import write_log

ENCODE = """
import sys, time
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
settings, began = load_spec(sys.argv[1]).settings(), time.process_time()
data = load_dataset(settings)
print(time.process_time() - began, sum(data.encoder.schema.table_sizes))
"""


def measured(*command):
    """Its output, its CPU and wall seconds, and its peak memory in MiB."""
    began = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return output, usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss / 1024


options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--rows", type=int, default=10_000_000)
most = options.parse_args().rows

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    os.environ["SDSP_CACHE_DIR"] = str(folder / "cache")
    for rows, ids in ((most // 10, most // 100), (most // 10, most // 10), (most, most // 10)):
        log, spec = folder / f"{rows}-{ids}.csv", folder / f"{rows}-{ids}.yaml"
        write_log(log, rows, ids)
        _, cpu, _, peak = measured(
            *SDSP, "init", log, "--domain=tab", "--label=click", "--out", spec
        )
        print(f"{rows:,} rows of {ids:,} ids. init: {cpu:.1f} s of CPU, {peak:.0f} MiB.", end=" ")
        output, _, _, peak = measured(sys.executable, "-c", ENCODE, spec)
        seconds, kept = output.split()
        print(
            f"Encoding {int(kept):,} ids: {float(seconds):.1f} s of CPU, {peak:.0f} MiB", flush=True
        )
    brief = [
        "training.max_epochs=1",
        "training.batch_size=262144",
        "training.validation_interval=1",
    ]
    measured(*SDSP, "train", spec, *brief, "selection.method=none", "--out", folder / "run")
    lines = log.open("rb")
    head = [next(lines) for _ in range(min(1_000_001, rows))]
    (folder / "one.csv").write_bytes(b"".join(head[:2]))
    (folder / "million.csv").write_bytes(b"".join(head))
    for file in (folder / "one.csv", folder / "million.csv", log):
        _, cpu, _, peak = measured(
            *SDSP, "predict", folder / "run", file, "--out", folder / "s.csv"
        )
        print(f"predict {file.name}: {cpu:.1f} s of CPU, {peak:.0f} MiB", flush=True)
