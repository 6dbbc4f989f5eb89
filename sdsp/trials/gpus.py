"""Which GPUs can train. Torch also counts one whose driver, or whose card, is too old for it."""

import json
import logging
import os
import subprocess
import sys
import warnings

import torch

from sdsp.errors import InputError

_REPORTER = "import json; from sdsp.trials.gpus import faults; print(json.dumps(faults()))"

log = logging.getLogger(__name__)


def fault_of(device: str) -> str | None:
    """Why it cannot be used. Only a kernel's launch tells."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).sum().item()
    except torch.OutOfMemoryError:
        pass  # it works, and a training that does not fit says so itself
    except Exception as error:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None


def faults() -> list[str | None]:
    """For each GPU that torch counts."""
    return [fault_of(f"cuda:{index}") for index in range(torch.cuda.device_count())]


def id_of(index: int) -> str:
    """As CUDA_VISIBLE_DEVICES names it."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index] if visible else str(index)


def usable_gpus() -> list[str]:
    """Their ids. Another process tries them, or this one would hold memory on each to its end."""
    if not (torch.version.cuda and (count := torch.cuda.device_count())):
        return []
    done = subprocess.run(
        [sys.executable, "-P", "-c", _REPORTER],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    crashed = [f"a process that used CUDA ended with status {done.returncode}"] * count
    found = crashed if done.returncode else json.loads(done.stdout.splitlines()[-1])
    for index, fault in enumerate(found):
        if fault:
            log.warning("Going on without GPU %s: %s.", id_of(index), fault)
    return [id_of(index) for index, fault in enumerate(found) if not fault]


def device_here(gpus: float | None) -> str:
    """For a training in this process, given `resources.gpus`."""
    for index in range(0 if gpus == 0 else torch.cuda.device_count()):
        if not (fault := fault_of(device := f"cuda:{index}")):
            return device
        log.warning("Going on without GPU %s: %s.", id_of(index), fault)
    if gpus:
        raise InputError(
            f"resources.gpus is {gpus:g}, but torch finds no GPU here that it can use."
        )
    return "cpu"
