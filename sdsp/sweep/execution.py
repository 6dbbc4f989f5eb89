"""The one trial function: a training as a stream of messages for its plan."""

import os
import platform
import traceback
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
import torch

from sdsp.config import Settings
from sdsp.data.dataset import Dataset
from sdsp.errors import DivergedError
from sdsp.training.loop import Report, run_training
from sdsp.version import __version__


class Progress(NamedTuple):
    report: Report
    worker: dict[str, str]


class Failure(NamedTuple):
    error: str
    diverged: bool = False


Message = Progress | Failure


def run_trial(config: Settings, data: Dataset, device: str, threads: int) -> Generator[Message]:
    worker = {
        "device": device,
        "threads": str(threads),
        "process": str(os.getpid()),
        "version.sdsp": __version__,
        "version.python": platform.python_version(),
        "version.torch": str(torch.__version__),
        "version.numpy": np.__version__,
    }
    try:
        for report in run_training(config, data, device, threads):
            yield Progress(report, worker)
    except DivergedError as error:
        yield Failure(f"{error} Try a lower training.learning_rate.", diverged=True)
    except Exception as error:
        yield Failure(f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}")
