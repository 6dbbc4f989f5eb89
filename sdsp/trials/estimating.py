"""The trial that runs one estimator. Its own scores are those of its short warm-up."""

import time
from collections.abc import Generator
from dataclasses import replace
from itertools import islice

import numpy as np

from sdsp.config import TrainingConfig
from sdsp.selection.branches import Branches
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.results import Estimate, Validation, as_matrix
from sdsp.training.subsets import Trainings
from sdsp.trials.signals import Signals

_READINGS = 4  # of a signal, over `patience` epochs


def run_estimator(name: str, trainings: Trainings) -> Generator[TrainingUpdate]:
    estimator = _by_branches if name == "branches" else _by_signal
    training, point, estimate = estimator(name, trainings, time.perf_counter())
    outcome = training.finish(point).outcome
    assert outcome
    size = len(trainings.everyone)
    yield TrainingUpdate(point, replace(outcome, estimate=estimate, best_points=[0] * size))


def _by_branches(
    name: str, trainings: Trainings, began: float
) -> tuple[Training, Validation, Estimate]:
    branches = Branches(trainings)
    gains, seconds = branches.gains(), time.perf_counter() - began
    tried = [(sorted(subset), own) for subset, (own,) in branches.candidates().items()]
    return branches.trunk, branches.warm_up, Estimate(gains, seconds, tried)


def _by_signal(
    name: str, trainings: Trainings, began: float
) -> tuple[Training, Validation, Estimate]:
    training = trainings.pausing_every(trainings.patience / _READINGS)
    seed = trainings.settings.get("training.seed", TrainingConfig.seed)
    signal = getattr(Signals(training, trainings.data.splits["train"], seed), name)
    readings = [(report.validation, signal()) for report in islice(training.run(), _READINGS)]
    mean = np.ma.masked_invalid([values for _, values in readings]).mean(0).filled(np.nan)
    np.fill_diagonal(mean, np.nan)
    gains = dict.fromkeys(("leave_one_out", "pairwise"), as_matrix(mean))
    return training, readings[-1][0], Estimate(gains, time.perf_counter() - began)
