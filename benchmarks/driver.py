"""What a trial costs the driver, MLflow's writer included, at the end of a long search.

The trials are as near to empty as a real training gets: one step and one validation.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from common import SDSP

SPEC = {
    "data.source": "synthetic",
    "data.domains": {name: {"rows": 100, "world": "a"} for name in "abc"},
    "data.users": 10,
    "data.items": 10,
    "training.max_epochs": 1,
    "search.space.training.learning_rate": {"low": 1e-4, "high": 0.1, "log": True},
    "search.space.training.batch_size": [256, 512, 1024],
    "search.space.selection.gamma": {"low": 1e-5, "high": 1e-3, "log": True},
    "search.space.selection.prototypes": {"low": 2, "high": 20},
    "search.space.model.experts": [3, 4, 6],
}
LAST = 100

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--trials", type=int, default=2000)
options.add_argument("more", nargs="*", help="for sdsp sweep, such as training.max_epochs=10")
arguments = options.parse_args()


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


with tempfile.TemporaryDirectory() as folder:
    spec, out = Path(folder, "spec.yaml"), Path(folder, "out")
    spec.write_text(json.dumps(SPEC | {"search.trials": arguments.trials}))
    launched = time.monotonic()
    driver = psutil.Popen(
        [*SDSP, "sweep", spec, *arguments.more, "--out", out],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    marks = {}  # trials ended -> wall, driver and writer seconds
    ended = 0
    for line in driver.stderr:
        ended += line.startswith("[")
        if ended and ended % LAST == 0 and ended not in marks:
            (writer,) = (c for c in driver.children() if "writer" in " ".join(c.cmdline()))
            marks[ended] = time.monotonic(), cpu_seconds(driver), cpu_seconds(writer)
    assert driver.wait() == 0
    finished = time.monotonic()

print("trials       wall   driver   MLflow   (ms a trial; the last two are CPU time)")
for ended in sorted({2 * LAST, arguments.trials // 2, arguments.trials} & marks.keys() - {LAST}):
    each = [1000 * (b - a) / LAST for a, b in zip(marks[ended - LAST], marks[ended], strict=True)]
    print(f"{ended - LAST + 1:>4}-{ended:<5}", *(f"{ms:8.1f}" for ms in each))
# A writer that had fallen behind would look cheap above, and show here.
print(f"from the last trial to the end: {finished - marks[arguments.trials][0]:.1f} s")
print(f"the whole command: {finished - launched:.0f} s")
