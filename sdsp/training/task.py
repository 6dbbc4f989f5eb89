"""What the loop needs of a task: a network, batches, a loss, metrics and an objective."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.models.trainable import Trainable, Weights
from sdsp.serving.model_folder import model_files
from sdsp.training.results import Check, FoldOutcome, Scores, Swaps, ValidationScores

USER_GROUPS = 64  # enough for a standard error, and small enough for a record


class Sampler(Protocol):
    quotas: list[int]  # each domain's rows in a batch
    steps_per_epoch: int

    def skip(self, steps: int) -> None: ...


class TrainingTask(ABC):
    """A task's part of one training."""

    network: Trainable
    sampler: Sampler
    largest_gradient: ClassVar[float | None] = None  # the norm to which one is clipped

    def __init__(
        self,
        config: TrialConfig,
        data: Dataset,
        seed: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        """`seed` is for the batches."""
        self.config, self.data, self.device = config, data, device
        domains = data.encoder.domains
        self.included = np.isin(domains, config.trained(domains))
        self.largest = int((data.splits["train"].rows.counts * self.included).argmax())

    @abstractmethod
    def batches(self, steps: int) -> Iterator[Any]: ...

    @abstractmethod
    def loss(self, batch: Any) -> tuple[Tensor, Sequence[Tensor]]:
        """The loss, and each domain's representations."""

    @abstractmethod
    def evaluate(self, split: str, weights: Sequence[Weights] = ()) -> tuple[Scores, np.ndarray]:
        """Its metrics, and the model's output for each of its rows."""

    @abstractmethod
    def validation_scores(self, scores: Scores, outputs: np.ndarray) -> ValidationScores:
        """From what `evaluate` gave for the validation rows."""

    @abstractmethod
    def objective(self, scores: Scores) -> float:
        """What a search ranks by."""

    @abstractmethod
    def domain_objectives(self, scores: Scores) -> list[float | None]:
        """None for a domain that has no say in stopping or in selection."""

    def progress(self, scores: Scores, outputs: np.ndarray) -> float:
        """What picks the checkpoint that the domains share."""
        return self.objective(scores)

    def calibrated(self, weights: Sequence[Weights]) -> list[Weights]:
        """Each domain's best weights, made ready to serve."""
        return list(weights)

    def check(self, test_outputs: np.ndarray) -> Check | None:
        return None

    def fold_outcome(self, scores: Scores, outputs: np.ndarray) -> FoldOutcome:
        """From what `evaluate` gave for a fold's judged rows."""
        raise NotImplementedError

    def swaps(self, split: str, weights: Weights) -> Swaps | None:
        """For a training on one domain, if its model can score the others' rows."""
        return None

    def model_files(self, weights: Sequence[Weights]) -> dict[str, bytes]:
        return model_files(self.config, self.data.encoder, weights, fallback=self.largest)
