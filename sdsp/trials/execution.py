"""The one trial function: a training as a stream of messages for its plan."""

import os
import platform
import socket
import traceback
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch

from sdsp.config import ResourcesConfig
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.errors import DivergedError, SdspError
from sdsp.plugins import Plugin, run_plugin
from sdsp.training.approximations import approximations_on_a_cpu
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.runtime import torch_runtime
from sdsp.training.stack import can_stack, run_stacked
from sdsp.trials.gpus import fault_of, id_of
from sdsp.trials.run import run_training
from sdsp.version import __version__


class Assignment(NamedTuple):
    number: int
    config: TrialConfig
    checkpoint: bytes | None = None
    plugins: Sequence[Plugin] = ()


class Progress(NamedTuple):
    report: TrainingUpdate
    worker: dict[str, str]


class Failure(NamedTuple):
    error: str
    diverged: bool = False
    lost: bool = False  # its process or its node died
    worker: dict[str, str] | None = None


Message = Progress | Failure
Messages = list[tuple[int, Message]]  # each with its trial's number


def run_trial(
    trial: Assignment, data: Dataset, device: str, resources: ResourcesConfig
) -> Generator[Message]:
    worker = _worker(device, resources)
    try:
        _check(device)
        for plugin in trial.plugins:
            run_plugin(plugin)
        if device == "cpu":
            worker["shortcuts"] = str(approximations_on_a_cpu(trial.config, data))
        for report in run_training(
            trial.config,
            data,
            device,
            resources.cpus,
            resources.checkpoint_seconds,
            trial.checkpoint,
        ):
            yield Progress(report, worker)
    except Exception as error:
        yield _failure(error, worker)


def run_trials(
    trials: dict[int, Assignment], data: Dataset, device: str, resources: ResourcesConfig
) -> Generator[Messages]:
    """Trials of one shape, by number. Remove one between two messages to stop it."""
    first = next(iter(trials.values()))
    if resources.stack == 1 or not can_stack(first.config):
        with closing(run_trial(first, data, device, resources)) as messages:
            yield from ([(first.number, message)] for message in messages)
        return
    worker = _worker(device, resources) | {"stack": str(len(trials))}
    try:
        _check(device)
        with torch_runtime(resources.cpus, torch.device(device)):
            going = {n: _to_stack(own, data, device, resources) for n, own in trials.items()}
            for reports in run_stacked(going):
                yield [
                    (
                        n,
                        Progress(own, worker)
                        if isinstance(own, TrainingUpdate)
                        else _failure(own, worker),
                    )
                    for n, own in reports
                ]
                for number in going.keys() - trials.keys():
                    del going[number]
    except Exception as error:
        yield [(number, _failure(error, worker)) for number in trials]


def _to_stack(
    trial: Assignment, data: Dataset, device: str, resources: ResourcesConfig
) -> Training:
    for plugin in trial.plugins:
        run_plugin(plugin)
    training = Training(trial.config, data, torch.device(device), stacked=True)
    training.checkpoint_seconds = resources.checkpoint_seconds
    if trial.checkpoint:
        training.restore(trial.checkpoint)
    return training


def _worker(device: str, resources: ResourcesConfig) -> dict[str, str]:
    worker = {
        "device": device,
        "shortcuts": "none",
        "threads": str(resources.cpus),
        "host": socket.gethostname(),
        "process": str(os.getpid()),
        "version.sdsp": __version__,
        "version.python": platform.python_version(),
        "version.torch": str(torch.__version__),
        "version.numpy": np.__version__,
    }
    if device != "cpu":
        worker["gpu"] = id_of(torch.device(device).index or 0)
    return worker


def _check(device: str) -> None:
    if device != "cpu" and (fault := fault_of(device)):
        advice = "See `sdsp cluster check`, or set resources.gpus=0."
        raise SdspError(f"It was given a GPU, but torch cannot use CUDA there: {fault}. {advice}")


def _failure(error: Exception, worker: dict[str, str]) -> Failure:
    if isinstance(error, DivergedError):
        return Failure(f"{error} Try a lower training.learning_rate.", diverged=True, worker=worker)
    if isinstance(error, torch.OutOfMemoryError):
        advice = "Raise resources.gpus, or lower training.batch_size or resources.stack."
        return Failure(f"Out of memory on the GPU. {advice}\n\n{error}", worker=worker)
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        advice = "Lower training.batch_size, model.embedding_width or resources.slots."
        return Failure(f"Out of memory. {advice}\n\n{error}", worker=worker)
    if isinstance(error, SdspError):
        return Failure(str(error), worker=worker)
    trace = "".join(traceback.format_exception(error))
    return Failure(f"{type(error).__name__}: {error}\n\n{trace}", worker=worker)
