"""From a trial's config to its updates, whether it is one training or several."""

import math
import time
from collections.abc import Generator
from dataclasses import replace

import torch

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.selection.branches import Branches
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.results import Estimate
from sdsp.training.runtime import torch_runtime
from sdsp.training.subsets import SubsetTrainings


def run_training(
    config: TrialConfig,
    data: Dataset,
    device: str = "cpu",
    threads: int = 1,
    checkpoint_seconds: float = math.inf,
    checkpoint: bytes | None = None,
) -> Generator[TrainingUpdate]:
    """Train, or go on from an update's `checkpoint`. Close the generator to abandon it."""
    with torch_runtime(threads, where := torch.device(device)):
        if config.estimator:
            yield _estimate_transfer(SubsetTrainings(config, data, where))
            return
        training = Training(config, data, where)
        training.checkpoint_seconds = checkpoint_seconds
        if checkpoint:
            training.restore(checkpoint)
        yield from config.method.run(training)


def _estimate_transfer(trainings: SubsetTrainings) -> TrainingUpdate:
    """The trial's own scores are those of the branches' short warm-up."""
    began, branches = time.perf_counter(), Branches(trainings)
    gains, seconds = branches.gains(), time.perf_counter() - began
    tried = [(sorted(subset), own) for subset, (own,) in branches.candidates().items()]
    outcome = branches.trunk.finish(branches.warm_up).outcome
    assert outcome
    estimate, points = Estimate(gains, seconds, tried), [0] * len(trainings.everyone)
    return TrainingUpdate(branches.warm_up, replace(outcome, estimate=estimate, best_points=points))
