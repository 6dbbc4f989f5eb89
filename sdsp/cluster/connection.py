"""Getting a Ray cluster."""

import errno
import gc
import logging
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from sdsp.cluster import ray_internals
from sdsp.cluster.signals import signals_held
from sdsp.cluster.slots import this_machine
from sdsp.errors import InputError, SdspError, cannot_write, without_passwords
from sdsp.files import PACKAGE
from sdsp.trials.gpus import usable_gpus

_PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_AUTH_MODE": "token",
    "RAY_prestart_worker_first_driver": "0",  # Tune's actors would not use them
}
_NEARLY_FULL = 16 * 2**20


@contextmanager
def ray_cluster(address: str | None, with_gpus: bool = True) -> Iterator[bool]:
    """The cluster this process is already on, the one at `address`, or a private local one.

    Yields whether it is private.
    """
    if ray.is_initialized():
        yield False
        return
    private = address in (None, "", "local")
    gpus = usable_gpus() if private and with_gpus else []
    try:
        with (
            signals_held(waiting_for="Ray to finish starting"),
            ray_internals.keeping_our_signal_handlers(),
        ):
            if address and not private:
                _join(address)
            else:
                _start_private_cluster(gpus)
        yield private
    finally:
        with signals_held():
            _shut_down()


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """Without room for its logs and scratch files, Ray fails in ways that do not say so."""
    folder = tempfile.gettempdir()
    try:
        yield
    except SdspError:
        raise
    except Exception as error:
        if shutil.disk_usage(folder).free < _NEARLY_FULL:
            raise cannot_write(folder, os.strerror(errno.ENOSPC)) from error
        raise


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
    if "://" in address or address.endswith(":8265"):
        raise InputError(
            f"{without_passwords(address)} is not a Ray head's own HOST:PORT, such as HEAD:6379. "
            "`sdsp submit` and `sdsp cluster check` take the dashboard, written with http://."
        )
    try:
        if ":" in address:
            # Ray would go on trying a wrong address for minutes.
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
            _check_on_a_node(address)
        with (
            ray_internals.hiding_the_command_line(),
            patch.dict(os.environ, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"),
        ):
            ray.init(
                address,
                runtime_env={"py_modules": [str(PACKAGE)], "excludes": ["__pycache__"]},
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error


def _check_on_a_node(address: str) -> None:
    """A driver needs its own node's socket, and Ray would look for it for a minute."""
    if not any(Path(path).exists() for path in ray_internals.node_sockets(address)):
        raise ValueError(
            "this machine is not one of its nodes. Run the command on one, or send it with "
            "`sdsp submit --address http://HEAD:8265`."
        )


def _start_private_cluster(gpus: list[str]) -> None:
    visible = {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}
    with (
        ray_internals.keeping_to_this_machine(),
        patch.dict(os.environ, _PRIVATE_ENVIRONMENT | visible),
        _explaining_a_failed_start(),
    ):
        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=int(this_machine()["CPU"]),
            num_gpus=len(gpus),
            resources={"TPU": 0},  # looking for one can ask a metadata address too
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


@contextmanager
def _explaining_a_failed_start() -> Iterator[None]:
    """Ray raises anything, even a bare Exception, and forgets the processes it had started."""
    with ray_internals.noting_heads() as heads:
        try:
            with naming_a_full_disk():
                yield
        except Exception as error:
            _shut_down()
            logs = "".join(f" Its logs are in {ray_internals.kill_head(head)}." for head in heads)
            if isinstance(error, SdspError):
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise SdspError(
                f"Ray did not start: {cause}.{logs} If this machine was only busy, run the same "
                "command again."
            ) from error
