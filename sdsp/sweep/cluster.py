"""Getting a Ray cluster, and sharing it out among trials."""

import gc
import logging
import math
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

import joblib
import ray
import torch

from sdsp.errors import InputError
from sdsp.spec.keys import ResourcesConfig

_MOST_TRIALS_ON_A_GPU = 4
_PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_AUTH_MODE": "token",
}


class Slots(NamedTuple):
    at_once: int
    cpus: int
    gpus: float


@contextmanager
def ray_cluster(address: str | None) -> Iterator[None]:
    """The cluster this process is already on, the one at `address`, or a private local one."""
    if ray.is_initialized():
        yield
        return
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        if address:
            _join(address)
        else:
            _start_private_cluster()
        # Ray's own handler prints a stack dump and exits without a word on how to resume.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
        yield
    finally:
        _shut_down()


def _shut_down() -> None:
    # Ray ends the whole process if an object reference is freed while it shuts down. Tune leaves
    # some in cycles, and any thread that allocates, such as the live display's, can collect them.
    collecting = gc.isenabled()
    gc.disable()
    try:
        ray.shutdown()
    finally:
        if collecting:
            gc.enable()


def _join(address: str) -> None:
    try:
        if "://" not in address and ":" in address:
            # Ray would go on trying a wrong address for minutes.
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error


def _start_private_cluster() -> None:
    # Ray's dashboard process asks cloud metadata addresses where it is, even with the dashboard
    # and usage stats off, and has no switch for that. Nothing here needs the process, so it is
    # never started. If Ray moves either name, `patch` raises before anything is sent.
    with (
        patch("ray._private.node.Node.start_api_server", return_value=None),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read when Ray is imported
        patch.dict(os.environ, _PRIVATE_ENVIRONMENT),
    ):
        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=joblib.cpu_count(),  # unlike Ray's own count, this respects CPU affinity
            num_gpus=torch.cuda.device_count() if torch.version.cuda else 0,
            resources={"TPU": 0},  # looking for one can ask a metadata address too
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def node_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def slots_for(wanted: ResourcesConfig, nodes: list[dict[str, float]]) -> Slots:
    """As many trials at once as the nodes hold."""
    gpus = _gpu_share(wanted.cpus, nodes) if wanted.gpus is None else wanted.gpus
    fitting = 0
    for node in nodes:
        by_gpus = node.get("GPU", 0) * math.floor(1 / gpus) if gpus else math.inf
        fitting += int(min(node.get("CPU", 0) // wanted.cpus, by_gpus))
    if not fitting:
        most = {kind: max(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")}
        raise InputError(
            f"No node can run a trial with resources.cpus={wanted.cpus} and resources.gpus="
            f"{gpus:g}: the most any has is {most['CPU']:g} CPUs and {most['GPU']:g} GPUs."
        )
    return Slots(min(wanted.slots or fitting, fitting), wanted.cpus, gpus)


def _gpu_share(cpus: int, nodes: list[dict[str, float]]) -> float:
    """These models are small, so trials share a GPU as far as there are CPUs to drive them."""
    per_gpu = [node.get("CPU", 0) // cpus // node["GPU"] for node in nodes if node.get("GPU")]
    if not per_gpu:
        return 0
    # Ray counts in ten-thousandths.
    return 10_000 // min(max(min(per_gpu), 1), _MOST_TRIALS_ON_A_GPU) / 10_000
