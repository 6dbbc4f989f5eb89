"""What a node says of itself. It imports nothing more until asked, since that may be what fails."""

import platform
import socket
from contextlib import suppress
from importlib import import_module, metadata
from typing import Any
from urllib.parse import urlsplit

from sdsp.errors import without_passwords

LIBRARIES = ("ray", "torch", "numpy", "pandas", "safetensors")
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
_ANSWER_SECONDS = 10


def probe(tracking_uri: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {"host": socket.gethostname(), "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    try:
        import_module("sdsp.cluster.worker")
        import_module("sdsp.protocols.task").tasks()
        found |= {"imports": "yes"} | _gpus()
    except Exception as error:
        found["imports"] = f"{type(error).__name__}: {error}"
    return found | {"tracking": _tracking(tracking_uri) if tracking_uri else None}


def _gpus() -> dict[str, list[str]]:
    import torch

    from sdsp.trials.gpus import faults, id_of

    devices, unusable = [], []
    for index, fault in enumerate(faults()):
        if fault:
            unusable.append(f"GPU {id_of(index)} cannot be used: {fault}.")
        else:
            card = torch.cuda.get_device_properties(index)
            devices.append(f"{card.name} ({card.total_memory / 2**30:.0f} GiB)")
    return {"devices": devices, "unusable": unusable}


def _tracking(uri: str) -> str:
    """Asks without credentials, so that none travel to the nodes."""
    parts = urlsplit(uri)
    try:
        if parts.scheme in ("http", "https"):
            return _ask_server(uri)
        port = parts.port or _DATABASE_PORTS.get(parts.scheme.partition("+")[0], 0)
        socket.create_connection((parts.hostname, port), _ANSWER_SECONDS).close()
        return "yes"
    except (OSError, ValueError) as error:
        return without_passwords(str(error))


def _ask_server(uri: str) -> str:
    """With MLflow's own library, so through the same proxy."""
    import requests

    # Not /health, which answers even where MLflow refuses the host's name.
    search = f"{uri.rstrip('/')}/api/2.0/mlflow/experiments/search?max_results=1"
    try:
        answer = requests.get(search, timeout=_ANSWER_SECONDS, allow_redirects=False)
    except (requests.ConnectionError, requests.Timeout) as error:
        cause: BaseException = error
        while inner := cause.__cause__ or cause.__context__:
            cause = inner
        at_proxy = isinstance(error, requests.exceptions.ProxyError)
        return f"at the proxy: {cause}" if at_proxy else str(cause)
    known = {200: "yes", 401: "login"}
    return known.get(answer.status_code, f"HTTP {answer.status_code}: {answer.text[:80]}")
