"""The metrics of ranking, one to a file. A row's output is the rank of its item, from 1."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from sdsp.plugins import Registry
from sdsp.protocols.metric import DomainScore, Metric, ScoredRows
from sdsp.stats.means import mean_influence

FULL = "full_"  # before a metric's name: among all items, and not among sampled negatives


class RankMetric(Metric):
    """The mean of what each row earns. Overall, all domains weigh the same."""

    registry = Registry(__name__)
    cut: ClassVar[int]  # a rank past this earns nothing

    @abstractmethod
    def earned(self, ranks: np.ndarray) -> np.ndarray: ...

    def score(self, rows: ScoredRows) -> DomainScore:
        return DomainScore(
            float(self.earned(rows.outputs).mean()) if len(rows.outputs) else None, 1
        )

    def influence(self, rows: ScoredRows, groups: int) -> np.ndarray:
        return mean_influence(self.earned(rows.outputs), rows.groups(groups), groups)
