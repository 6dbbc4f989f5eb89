"""Running the sdsp command, and reading what it wrote to MLflow."""

import json
import subprocess
import sys
import time

SDSP = [sys.executable, "-m", "sdsp"]


def run(*arguments, **options):
    command = [*SDSP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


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
