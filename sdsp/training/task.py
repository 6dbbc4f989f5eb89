"""What the loop needs of a task: a network, batches, a loss, metrics and an objective."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
from torch import Tensor

from sdsp.config import Settings
from sdsp.models.trainable import Trainable, Weights
from sdsp.training.results import Check, Scores, ValidationScores

USER_GROUPS = 64  # enough for a standard error, and small enough for a record


class Sampler(Protocol):
    quotas: list[int]  # each domain's rows in a batch
    steps_per_epoch: int

    def skip(self, steps: int) -> None: ...


class TrainingTask(ABC):
    sampler: Sampler
    offsets: np.ndarray  # added to each domain's logits in the loss, where the task has any
    largest_gradient: ClassVar[float | None] = None  # the norm to which one is clipped

    @abstractmethod
    def network(self, settings: Settings, start: Weights | None) -> Trainable:
        """On the task's device. `start` has weights in place of some that would be drawn."""

    @abstractmethod
    def batches(self, steps: int) -> Iterator[Any]: ...

    @abstractmethod
    def loss(self, network: Any, batch: Any) -> tuple[Tensor, Sequence[Tensor]]:
        """The loss, and each domain's representations."""

    @abstractmethod
    def evaluate(
        self, network: Any, name: str, weights: Sequence[Weights] = ()
    ) -> tuple[Scores, np.ndarray]:
        """A split's metrics, and for each of its rows the number that they follow from."""

    @abstractmethod
    def standing(self, scores: Scores, of_rows: np.ndarray) -> ValidationScores:
        """From what `evaluate` gave for the validation rows."""

    @abstractmethod
    def objective(self, scores: Scores) -> float: ...

    @abstractmethod
    def domain_objectives(self, scores: Scores) -> list[float | None]: ...

    def progress(self, scores: Scores, of_rows: np.ndarray) -> tuple[float, list[float | None]]:
        """What stopping goes by: overall, and for each domain that has a say."""
        return self.objective(scores), self.domain_objectives(scores)

    def calibrated(self, network: Any, weights: Sequence[Weights]) -> list[Weights]:
        """Each domain's best weights, made ready to serve."""
        return list(weights)

    def check(self, of_test_rows: np.ndarray) -> Check | None:
        return None

    def files(self) -> dict[str, bytes]:
        """What a saved model needs beside its weights and its encoder."""
        return {}
