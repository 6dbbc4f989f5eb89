"""Running the sdsp command, and reading what it wrote to MLflow."""

import io
import json
import logging
import os
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import psutil

SDSP = [sys.executable, "-m", "sdsp"]
_STAND_INS = [sys.executable, str(Path(__file__).with_name("stand_ins.py"))]
WITHOUT_RAY, WITHOUT_MLFLOW = [*_STAND_INS, "without_ray"], [*_STAND_INS, "without_mlflow"]


def run(*arguments, program=SDSP, **options):
    """In a process of its own, so with real Ray and MLflow whatever the test is marked."""
    command = [*program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def invoke(*arguments, cwd="."):
    """As `run`, but in this process."""
    from sdsp.cli.main import main

    logger, out, err = logging.getLogger("sdsp"), io.StringIO(), io.StringIO()
    level = logger.level
    with (
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        patch("sys.argv", ["sdsp", *map(str, arguments)]),
        # The rest undoes or prevents what `main` does to its process.
        patch.multiple(logger, handlers=[], propagate=True),
        patch.dict(os.environ),
        patch("sdsp.cli.main.signal"),
        patch("sdsp.cli.main.gc"),
        patch("sys.excepthook"),
    ):
        try:
            main()
        except SystemExit as ending:
            status = ending.code
        finally:
            logger.setLevel(level)
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def run_json(*arguments, **options):
    return _printed(run(*arguments, "--json", **options))


def invoke_json(*arguments, **options):
    return _printed(invoke(*arguments, "--json", **options))


def _printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while True:
        asked = time.process_time()
        if found := condition():
            return found
        assert time.monotonic() < deadline, "waited in vain"
        # Asking takes a core from what is waited for.
        time.sleep(0.05 + 5 * (time.process_time() - asked))


def catch(driver, condition):
    """Returns the condition's value, with the driver suspended at a moment when it holds."""

    def holds_when_still():
        assert driver.poll() is None
        if not condition():
            return None
        driver.suspend()
        wait_for(lambda: driver.status() == psutil.STATUS_STOPPED)
        return condition() or driver.resume()

    return wait_for(holds_when_still)


def mlflow_runs(uri):
    """A client, the only parent run, and its children by number."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    children = [
        run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    ]
    return client, parent, sorted(children, key=lambda run: int(run.data.tags["sdsp.number"]))


def store_of(folder):
    from urllib.parse import quote

    return f"sqlite:///{quote(str(folder / 'mlflow.db'))}"
