"""A rough idea of how long trainings will take, from timing a few steps here."""

import time
from collections.abc import Sequence

import torch

from sdsp.config import TrainingConfig
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.selection.branches import branching_epochs
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime
from sdsp.training.sampler import steps_for
from sdsp.training.schedule import Budget

_TIMED_STEPS, _TIMED_SECONDS = (4, 1, 8, 64), 0.1
_AS_TIMED = {"training.domains": None, "training.learning_rate": TrainingConfig.learning_rate}


class DurationModel:
    def __init__(self, data: Dataset, threads: int) -> None:
        self._data, self._threads = data, threads
        self._epoch_seconds: dict[str, float] = {}

    def seconds(self, configs: Sequence[TrialConfig], epochs_to_peak: float | None = None) -> float:
        """On this machine's CPU, one after another."""
        return sum(self._epochs(own, epochs_to_peak) * self._pace(own) for own in configs)

    def _epochs(self, config: TrialConfig, peak: float | None) -> float:
        """A subset peaks after about as many of its own epochs, and then waits as many steps."""
        rows = dict(zip(self._data.encoder.domains, self._data.summary.rows["train"], strict=True))
        share = sum(map(rows.__getitem__, config.trained([*rows]))) / sum(rows.values())
        settings, patience = config.training, config.training.patience
        if config.estimator:
            return patience * branching_epochs(len(rows))
        peak = peak or config.task.epochs_to_peak * patience
        limit = Budget.of(settings, steps_for(sum(rows.values()), settings.batch_size)).epochs
        return config.method.expected_epochs(
            min(peak * share + patience, limit), patience, len(rows)
        )

    def _pace(self, config: TrialConfig) -> float:
        """Each backbone and batch size is timed once, on all domains."""
        kind = f"{config.backbone} {config.training.batch_size}"
        if kind not in self._epoch_seconds:
            self._epoch_seconds[kind] = _epoch_seconds(
                config | _AS_TIMED, self._data, self._threads
            )
        return self._epoch_seconds[kind]


def _epoch_seconds(config: TrialConfig, data: Dataset, threads: int) -> float:
    cpu = torch.device("cpu")
    with torch_runtime(threads, cpu):
        training = Training(config, data, cpu)
        # A call has a cost of its own, which an epoch pays once. The first loads every kernel.
        times = []
        for steps in _TIMED_STEPS:
            start = time.perf_counter()
            training.train_steps(steps)
            times.append(time.perf_counter() - start)
            if len(times) > 2 and times[-1] - times[1] > _TIMED_SECONDS:
                break
    each = max(times[-1] - times[1], times[-1] / 10) / (steps - 1)
    return times[1] + each * training.task.sampler.steps_per_epoch
