"""From a trial's config to its reports, whether it is one training or several."""

import math
from collections.abc import Generator

import torch

from sdsp.config import ESTIMATOR, ROUTING, Settings
from sdsp.data.dataset import Dataset
from sdsp.selection.routed import run_routed
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.runtime import torch_runtime
from sdsp.training.subsets import Trainings
from sdsp.trials.estimating import run_estimator


def run_training(
    settings: Settings,
    data: Dataset,
    device: str = "cpu",
    threads: int = 1,
    checkpoint_seconds: float = math.inf,
    checkpoint: bytes | None = None,
) -> Generator[TrainingUpdate]:
    """Train, or go on from a report's `checkpoint`. Close the generator to abandon it."""
    trainings = Trainings(settings, data, torch.device(device))
    with torch_runtime(threads, trainings.device):
        if ESTIMATOR in settings:
            yield from run_estimator(settings[ESTIMATOR], trainings)
            return
        training = Training(settings, data, trainings.device)
        training.checkpoint_seconds = checkpoint_seconds
        if checkpoint:
            training.restore(checkpoint)
        routes = settings.get("selection.method") in ROUTING
        yield from run_routed(training, trainings) if routes else training.run()
