"""The mean log loss."""

import numpy as np

from sdsp.protocols.metric import DomainScore, ScoredRows
from sdsp.stats.means import mean_influence
from sdsp.tasks.click.metrics import ClickMetric


class LogLoss(ClickMetric, name="logloss"):
    label, in_tables = "log loss", True

    def score(self, rows: ScoredRows) -> DomainScore:
        mean = float(np.average(_losses(rows), 0, rows.weights)) if len(rows.labels) else None
        return DomainScore(mean, rows.mass)

    def influence(self, rows: ScoredRows, groups: int) -> np.ndarray:
        return mean_influence(_losses(rows), rows.groups(groups), groups, rows.weights)


def _losses(rows: ScoredRows) -> np.ndarray:
    logits = rows.outputs
    # Softplus spelled out: np.logaddexp does not vectorise.
    losses = np.maximum(logits, 0) - logits * rows.labels + np.log1p(np.exp(-np.abs(logits)))
    return np.asarray(losses, float)
