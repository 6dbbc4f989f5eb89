"""From a trial's config to its updates, whether it is one training or several."""

import math
from collections.abc import Generator

import torch

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.runtime import torch_runtime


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
        training = Training(config, data, where)
        training.checkpoint_seconds = checkpoint_seconds
        if checkpoint:
            training.restore(checkpoint)
        yield from config.method.run(training)
