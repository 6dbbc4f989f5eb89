"""The area under the ROC curve: over all rows, and within domains."""

from collections.abc import Sequence

import numpy as np

from sdsp.protocols.metric import DomainScore, ScoredRows
from sdsp.stats.auc import auc, auc_influence
from sdsp.tasks.click.metrics import WITHIN_DOMAINS, ClickMetric


class AucWithinDomains(ClickMetric, name=WITHIN_DOMAINS):
    label, in_one_domain, is_objective = "AUC within domains", "auc", True

    def score(self, rows: ScoredRows) -> DomainScore:
        return DomainScore(auc(rows.labels, rows.outputs, rows.weights), rows.mass)

    def influence(self, rows: ScoredRows, groups: int) -> np.ndarray:
        return auc_influence(rows.labels, rows.outputs, rows.groups(groups), groups, rows.weights)


class PooledAuc(AucWithinDomains, name="auc"):
    """The only metric that compares rows of two domains."""

    label = "AUC"

    def overall(self, rows: ScoredRows, domains: Sequence[DomainScore]) -> float | None:
        return auc(rows.labels, rows.outputs, rows.weights)

    def overall_influence(
        self, rows: ScoredRows, domains: Sequence[ScoredRows], groups: int
    ) -> np.ndarray:
        return self.influence(rows, groups)
