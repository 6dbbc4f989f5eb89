"""What a trial costs the driver, MLflow's writer included, at the end of a long search.

The trials are as near to empty as a real training gets: one step and one validation.
"""

import argparse
import json
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from common import SDSP

SPEC = {
    "data.source": "synthetic",
    "data.domains": {name: {"rows": 100, "world": "a"} for name in "abc"},
    "data.users": 10,
    "data.items": 10,
    "training.max_epochs": 1,
    "search.finalists": 0,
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


def runs_written(store):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as db:
        return db.execute("select count(*) from runs where status != 'RUNNING'").fetchone()[0]
    return 0


def cost_of_the_hundred_up_to(last, samples, column):
    """In ms a trial, from samples of (trials done, wall seconds, CPU seconds)."""
    before, after = (next(s for s in samples if s[0] >= done) for done in (last - LAST, last))
    return 1000 * (after[column] - before[column]) / (after[0] - before[0])


with tempfile.TemporaryDirectory() as folder:
    spec, out, log = (Path(folder, name) for name in ("spec.yaml", "out", "log"))
    spec.write_text(json.dumps(SPEC | {"search.trials": arguments.trials}))
    launched = time.monotonic()
    with log.open("w") as said:
        command = [*SDSP, "sweep", spec, "search.baselines=false", *arguments.more, "--out", out]
        driver = psutil.Popen(command, stdout=said, stderr=said)
    # Each is sampled by its own progress, so a writer that lags does not look cheap.
    of_driver, of_writer, writer = [], [], None
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess, StopIteration):
            writer = writer or next(c for c in driver.children() if "writer" in c.cmdline()[-1])
            now = time.monotonic()
            of_driver.append((log.read_text().count("\n["), now, cpu_seconds(driver)))
            of_writer.append((runs_written(out / "mlflow.db"), now, cpu_seconds(writer)))
        time.sleep(0.1)
    assert driver.returncode == 0, log.read_text()

print("ms a trial   wall   driver's CPU   MLflow's CPU   both")
for last in sorted({2 * LAST, max(arguments.trials // 2, 2 * LAST), arguments.trials}):
    wall, own = (cost_of_the_hundred_up_to(last, of_driver, column) for column in (1, 2))
    mlflow = cost_of_the_hundred_up_to(last, of_writer, 2)
    print(
        f"{last - LAST + 1:>4}-{last:<5} {wall:6.0f} {own:14.0f} {mlflow:14.0f} {own + mlflow:6.0f}"
    )
print(f"the whole command: {time.monotonic() - launched:.0f} s")
