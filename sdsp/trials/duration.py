"""A rough idea of how long trainings will take, from timing a few steps here."""

import time
from collections.abc import Sequence
from math import comb

import torch

from sdsp.config import ESTIMATOR, USUAL_EPOCHS, Settings
from sdsp.data.dataset import Dataset
from sdsp.protocols.task import task_of
from sdsp.selection.branches import MOST_DOMAINS_FOR_PAIRS
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime

_TIMED_STEPS, _TIMED_SECONDS = (4, 1, 8, 64), 0.1
_NOT_TIMED = ("training.domains", "training.learning_rate")
_EPOCHS_TO_PEAK_BY_PATIENCE = {"click": 2.5, "ranking": 6}  # as on MovieLens and on Douban


class DurationModel:
    def __init__(self, data: Dataset, threads: int) -> None:
        self._data, self._threads = data, threads
        self._epoch_seconds: dict[str, float] = {}

    def seconds(self, configs: Sequence[Settings], epochs_to_peak: float | None = None) -> float:
        """On this machine's CPU, one after another."""
        return sum(self._epochs(own, epochs_to_peak) * self._pace(own) for own in configs)

    def _epochs(self, config: Settings, peak: float | None) -> float:
        """A subset peaks after about as many of its own epochs, and then waits as many steps."""
        rows = dict(zip(self._data.encoder.domains, self._data.summary.rows["train"], strict=True))
        share = sum(rows[name] for name in config.get("training.domains", rows)) / sum(
            rows.values()
        )
        patience = config["training.patience"]
        if ESTIMATOR in config:
            return float(
                patience * (_branching(len(rows)) if config[ESTIMATOR] == "branches" else 1)
            )
        peak = peak or _EPOCHS_TO_PEAK_BY_PATIENCE[task_of(config).name] * patience
        epochs = float(min(peak * share + patience, config["training.max_epochs"] or USUAL_EPOCHS))
        if config["selection.method"] == "shield":
            return float(2 * epochs + patience * _branching(len(rows)))
        return epochs

    def _pace(self, config: Settings) -> float:
        """Each backbone and batch size is timed once, on all domains."""
        kind = f"{config['model.backbone']} {config['training.batch_size']}"
        if kind not in self._epoch_seconds:
            whole = {k: v for k, v in config.items() if k not in _NOT_TIMED}
            self._epoch_seconds[kind] = _epoch_seconds(whole, self._data, self._threads)
        return self._epoch_seconds[kind]


def _branching(domains: int) -> float:
    """Its epochs, by patience: a branch without each domain, and a shorter one for each pair."""
    pairs = comb(domains, 2) if domains <= MOST_DOMAINS_FOR_PAIRS else 0
    return 2 * domains + (domains + pairs) / 2


def _epoch_seconds(config: Settings, data: Dataset, threads: int) -> float:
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
