"""What a job takes to the head: this package, any data, and one call of the API.

The call goes as a file, since Ray shows and logs a job's command line and environment.
"""

import json
import os
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from sdsp.cluster.address import JOB_CONFIG
from sdsp.cluster.jobs import Dashboard, Job
from sdsp.files import PACKAGE
from sdsp.spec.documents import presets
from sdsp.tracking.location import EXPERIMENT_VARIABLE, is_databricks

_CALL_FILE = "call.json"
_CREDENTIALS = [f"MLFLOW_TRACKING_{name}" for name in ("USERNAME", "PASSWORD", "TOKEN")]
_DATABRICKS = [f"DATABRICKS_{name}" for name in ("HOST", "TOKEN", "CLIENT_ID", "CLIENT_SECRET")]


def send(
    address: str | None,
    function: str,
    arguments: dict[str, Any],
    labels: dict[str, str],
    data: dict[str, Path] | None = None,
) -> Job:
    dashboard = Dashboard(address)
    wanted = [EXPERIMENT_VARIABLE]
    if store := arguments.get("tracking_uri"):
        wanted += _DATABRICKS if is_databricks(store) else _CREDENTIALS
    environment = {name: os.environ[name] for name in wanted if name in os.environ}
    name = f"sdsp-{function.replace('_', '-')}-{uuid.uuid4().hex[:8]}"
    # With the name in it, no two jobs share a bundle in Ray's cache.
    call = {"job": name, "function": function, "arguments": arguments, "environment": environment}
    with tempfile.TemporaryDirectory(prefix="sdsp-job-") as scratch:
        folder, hidden = Path(scratch), shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(PACKAGE, folder / "sdsp", ignore=hidden)
        (folder / _CALL_FILE).write_bytes(to_json(call, fallback=lambda array: array.tolist()))
        # A checkout has them beside the package.
        shipped = {f"sdsp/presets/{file.name}": file for file in presets().values()}
        for place, file in (shipped | (data or {})).items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / place)
        return dashboard.start(name, folder, "exec python -m sdsp job run", labels)


def receive() -> tuple[str, dict[str, Any]]:
    """On the head: the function's name and its arguments."""
    call = json.loads(Path(_CALL_FILE).read_bytes())
    Path(_CALL_FILE).unlink()  # it can hold a password
    os.environ.update(call["environment"])
    # Or Ray would hand the whole bundle on to every worker.
    os.environ[JOB_CONFIG] = json.dumps(json.loads(os.environ[JOB_CONFIG]) | {"runtime_env": {}})
    return call["function"], call["arguments"]
