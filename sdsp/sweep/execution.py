"""The one trial function: a training as a stream of messages for its plan."""

import os
import platform
import socket
import traceback
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from sdsp.config import ResourcesConfig, Settings
from sdsp.data.dataset import Dataset
from sdsp.errors import DivergedError, PluginError
from sdsp.plugins import Plugin, run_plugin
from sdsp.training.loop import Report, run_training
from sdsp.version import __version__


class Assignment(NamedTuple):
    number: int
    config: Settings
    checkpoint: bytes | None = None
    plugins: Sequence[Plugin] = ()


class Progress(NamedTuple):
    report: Report
    worker: dict[str, str]


class Failure(NamedTuple):
    error: str
    diverged: bool = False
    lost: bool = False  # its process or its node died
    worker: dict[str, str] | None = None


Message = Progress | Failure


def run_trial(
    trial: Assignment, data: Dataset, device: str, resources: ResourcesConfig
) -> Generator[Message]:
    worker = {
        "device": device,
        "threads": str(resources.cpus),
        "host": socket.gethostname(),
        "process": str(os.getpid()),
        "version.sdsp": __version__,
        "version.python": platform.python_version(),
        "version.torch": str(torch.__version__),
        "version.numpy": np.__version__,
    }
    if device != "cpu":
        worker["gpu"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        if not torch.cuda.is_available():
            advice = "See `sdsp cluster check`, or set resources.gpus=0."
            yield Failure(f"Ray gave it a GPU, but torch finds no CUDA. {advice}", worker=worker)
            return
    try:
        for plugin in trial.plugins:
            run_plugin(plugin)
        for report in run_training(
            trial.config,
            data,
            device,
            resources.cpus,
            resources.checkpoint_seconds,
            trial.checkpoint,
        ):
            yield Progress(report, worker)
    except DivergedError as error:
        yield Failure(f"{error} Try a lower training.learning_rate.", diverged=True, worker=worker)
    except PluginError as error:
        yield Failure(str(error), worker=worker)
    except torch.OutOfMemoryError as error:
        advice = "Raise resources.gpus, or lower training.batch_size."
        yield Failure(f"Out of memory on the GPU. {advice}\n\n{error}", worker=worker)
    except Exception as error:
        yield Failure(f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}", worker=worker)
