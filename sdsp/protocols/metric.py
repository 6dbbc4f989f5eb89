"""What a metric is: a value for each domain's rows, and how far each user moves it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sdsp.plugins import Registry
from sdsp.stats.means import RowWeights, weighted_mean


class ScoredRows(NamedTuple):
    labels: np.ndarray
    outputs: np.ndarray  # the model's: a logit, or a rank
    users: np.ndarray | None = None
    weights: RowWeights = None

    def at(self, rows: slice | np.ndarray) -> "ScoredRows":
        columns: list[Any] = [None if column is None else column[rows] for column in self]
        return ScoredRows(*columns)

    def by_domain(self, counts: Iterable[int]) -> list["ScoredRows"]:
        return [self.at(slice(*ends)) for ends in pairwise(accumulate(counts, initial=0))]

    @property
    def mass(self) -> float:
        """The rows, or the sum of their weights."""
        return len(self.labels) if self.weights is None else self.weights.astype(float).sum()

    def groups(self, count: int) -> np.ndarray:
        """A group for each row, by its user. With no column of users, each row counts as one."""
        return (np.arange(len(self.labels)) if self.users is None else self.users) % count

    def groups_with(self, labels: Iterable[int], count: int) -> int:
        """How many groups hold the rarest of the labels, which limits an AUC's precision."""
        groups = self.groups(count)
        return min(len(np.unique(groups[self.labels == label])) for label in labels)


class DomainScore(NamedTuple):
    value: float | None
    weight: float  # in the mean over domains


class Metric(ABC):
    """Each task has a subclass with a registry, in which its metrics are found."""

    registry: ClassVar[Registry[type["Metric"]]]
    name: ClassVar[str]
    label: ClassVar[str]  # as people write it
    in_one_domain: ClassVar[str]  # the metric that it is for a single domain; usually itself
    headline: ClassVar[str]  # what a result leads with, if this is the objective; usually itself
    is_objective: ClassVar[bool] = False  # whether training.objective can name it
    in_tables: ClassVar[bool] = False  # whether it has a column beside the task's main metric
    needs_users: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name:
            cls.name = name
            cls.in_one_domain = vars(cls).get("in_one_domain", name)
            cls.headline = vars(cls).get("headline", name)
            cls.registry.add(name, cls)

    @abstractmethod
    def score(self, rows: ScoredRows) -> DomainScore:
        """Of one domain's rows."""

    @abstractmethod
    def influence(self, rows: ScoredRows, groups: int) -> np.ndarray:
        """How far each group of users moves a domain's score. Standard errors follow from it."""

    def overall(self, rows: ScoredRows, domains: Sequence[DomainScore]) -> float | None:
        return weighted_mean(*zip(*domains, strict=True))

    def overall_influence(
        self, rows: ScoredRows, domains: Sequence[ScoredRows], groups: int
    ) -> np.ndarray:
        weights = [weight * (value is not None) for value, weight in map(self.score, domains)]
        each = [self.influence(own, groups) for own in domains]
        return np.asarray(np.dot(weights, each) / (sum(weights) or 1))
