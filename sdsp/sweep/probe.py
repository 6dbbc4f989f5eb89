"""What a node says of itself. It imports nothing more until asked, since that may be what fails."""

import http.client
import platform
import socket
from contextlib import closing, suppress
from importlib import import_module, metadata
from typing import Any
from urllib.parse import urlsplit

LIBRARIES = ("ray", "torch", "numpy", "pandas", "safetensors")
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
_ANSWER_SECONDS = 10


def probe(tracking_uri: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {"host": socket.gethostname(), "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    try:
        import_module("sdsp.sweep.worker")
        import_module("sdsp.models").backbones()
        found |= {"imports": "yes"} | _gpus()
    except Exception as error:
        found["imports"] = f"{type(error).__name__}: {error}"
    return found | {"tracking": _tracking(tracking_uri) if tracking_uri else None}


def _gpus() -> dict[str, list[str]]:
    import torch

    from sdsp.sweep.gpus import faults, id_of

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
        if parts.scheme not in ("http", "https"):
            port = parts.port or _DATABASE_PORTS.get(parts.scheme.partition("+")[0], 0)
            socket.create_connection((parts.hostname, port), _ANSWER_SECONDS).close()
            return "yes"
        secure = parts.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        with closing(kind(parts.netloc, timeout=_ANSWER_SECONDS)) as server:
            # Not /health, which answers even where MLflow refuses the host's name.
            search = "api/2.0/mlflow/experiments/search?max_results=1"
            server.request("GET", f"{parts.path.rstrip('/')}/{search}")
            answer = server.getresponse()
            if answer.status in (http.client.OK, http.client.UNAUTHORIZED):
                return "yes" if answer.status == http.client.OK else "login"
            return f"HTTP {answer.status}: {answer.read(80).decode(errors='replace')}"
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(error)
