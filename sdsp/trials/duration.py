"""A rough idea of how long trainings will take, from timing a few steps here."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from sdsp.config import TrainingConfig
from sdsp.config.trial import FOLD, TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.data.folds import Fold, training_share
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime
from sdsp.training.scaling import scaled_to
from sdsp.training.schedule import budget_of

_TIMED_STEPS, _TIMED_SECONDS = (4, 1, 8, 64), 0.1
_AS_TIMED = {"training.learning_rate": TrainingConfig.learning_rate, FOLD: None}
_VALIDATIONS_TO_FINISH = 5


class _Pace(NamedTuple):
    """In seconds."""

    start: float
    step: float
    validation: float


class DurationModel:
    def __init__(self, data: Dataset, threads: int) -> None:
        self._data, self._threads = data, threads
        self._rows = dict(zip(data.encoder.domains, data.summary.rows["train"], strict=True))
        self._paces: dict[object, _Pace] = {}

    def seconds(self, configs: Sequence[TrialConfig], epochs_to_peak: float | None = None) -> float:
        """On this machine's CPU, one after another."""
        return sum(self._seconds(own, epochs_to_peak) for own in configs)

    def _seconds(self, config: TrialConfig, peak: float | None) -> float:
        """A subset peaks after about as many of its own epochs."""
        names, every = config.trained([*self._rows]), sum(self._rows.values())
        share = sum(map(self._rows.__getitem__, names)) / every
        part = training_share(self._data, Fold(*config.fold)) if config.fold else 1
        batch = scaled_to(config, share).training.batch_size
        steps = max(every * part * share / batch, 1)
        budget = budget_of(config, int(every * part), share, round(steps))
        peak = peak or config.task.epochs_to_peak * config.training.patience
        epochs = min(max(peak, budget.patience) + budget.patience, budget.epochs)
        validations = epochs / config.training.validation_interval
        if budget.widest_gap > 1 and validations > 10:  # it then validates ever more seldom
            validations = 10 + 10 * np.log(validations / 10)
        pace = self._pace(config, share)
        own = pace.start + epochs * steps * pace.step
        own += (validations + _VALIDATIONS_TO_FINISH) * pace.validation
        return float(own * config.method.expected_trainings(len(names)))

    def _pace(self, config: TrialConfig, share: float) -> _Pace:
        """Between those of all domains and of the median one alone."""
        whole = self._timed(config | {"training.domains": None})
        if share == 1:
            return whole
        name = sorted(self._rows, key=self._rows.__getitem__)[(len(self._rows) - 1) // 2]
        alone = self._timed(config | {"training.domains": [name]})
        ends = self._rows[name] / sum(self._rows.values()), 1
        return _Pace(*(np.interp(share, ends, own) for own in zip(alone, whole, strict=True)))

    def _timed(self, config: TrialConfig) -> _Pace:
        """Each shape of network and of batch is timed once."""
        shape = config.backbone, config.training.batch_size, config.get("model.experts")
        kind = str([*shape, config.method.chooses, config.training.domains])
        if kind not in self._paces:
            self._paces[kind] = _pace_of(config | _AS_TIMED, self._data, self._threads)
        return self._paces[kind]


def _pace_of(config: TrialConfig, data: Dataset, threads: int) -> _Pace:
    cpu, times = torch.device("cpu"), []
    with torch_runtime(threads, cpu):
        began = time.perf_counter()
        training = Training(config, data, cpu)
        start = time.perf_counter() - began
        # A call has a cost of its own, which a validation pays once. The first loads every kernel.
        for steps in _TIMED_STEPS:
            began = time.perf_counter()
            training.train_steps(steps)
            times.append(time.perf_counter() - began)
            if len(times) > 2 and times[-1] - times[1] > _TIMED_SECONDS:
                break
        training.evaluate("validation")
        began = time.perf_counter()
        training.evaluate("validation")
        validation = time.perf_counter() - began + times[1]
    return _Pace(start, max(times[-1] - times[1], times[-1] / 10) / (steps - 1), validation)
