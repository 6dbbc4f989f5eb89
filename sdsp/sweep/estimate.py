"""A rough idea of how long trainings will take, from timing a few steps here."""

import time
from collections.abc import Sequence
from contextlib import suppress
from statistics import median

import torch

from sdsp.config import Settings
from sdsp.data.dataset import Dataset
from sdsp.errors import DivergedError
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime

_WARM_UP_STEPS, _TIMED_STEPS = 2, 8
_EPOCHS_TO_PEAK_BY_PATIENCE = 2.5  # as on MovieLens


def training_seconds(
    configs: Sequence[Settings], data: Dataset, threads: int, epochs_to_peak: float | None
) -> float:
    """On this machine's CPU, one after another, for configs that differ only in whom they share."""
    rows = dict(zip(data.encoder.domains, data.summary.rows["train"], strict=True))
    whole = {key: value for key, value in configs[0].items() if key != "training.domains"}
    patience, most = whole["training.patience"], whole["training.max_epochs"]
    peak = epochs_to_peak or _EPOCHS_TO_PEAK_BY_PATIENCE * patience

    def epochs(config: Settings) -> float:
        """A subset peaks after about as many of its own epochs, and then waits as many steps."""
        trained = sum(rows[domain] for domain in config.get("training.domains", rows))
        return float(min(peak * trained / sum(rows.values()) + patience, most))

    return sum(map(epochs, configs)) * _epoch_seconds(whole, data, threads)


def _epoch_seconds(config: Settings, data: Dataset, threads: int) -> float:
    cpu = torch.device("cpu")
    with torch_runtime(threads, cpu):
        training, each = Training(config, data, cpu), []
        for _ in range(_WARM_UP_STEPS + _TIMED_STEPS):
            start = time.perf_counter()
            with suppress(DivergedError):  # the trials will say so
                training.train_steps(1)
            each.append(time.perf_counter() - start)
    return median(each[_WARM_UP_STEPS:]) * training.task.sampler.steps_per_epoch
