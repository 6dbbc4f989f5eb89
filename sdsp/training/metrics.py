"""Metrics for click prediction."""

from collections.abc import Sequence

import numpy as np

from sdsp.training.results import Scores


def auc(labels: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    positive = labels > 0.5
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    if not (len(positives) and len(negatives)):
        return None
    below = int(negatives.searchsorted(positives, "left").sum())
    not_above = int(negatives.searchsorted(positives, "right").sum())
    return (below + not_above) / (2 * len(positives) * len(negatives))


def log_loss(labels: np.ndarray, logits: np.ndarray) -> float | None:
    if not len(labels):
        return None
    # Softplus spelled out: np.logaddexp does not vectorise.
    losses = np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))
    return float(losses.mean(dtype=np.float64))


def click_scores(labels: np.ndarray, logits: np.ndarray, counts: Sequence[int]) -> Scores:
    edges = np.cumsum(counts[:-1])
    domains = list(zip(np.split(labels, edges), np.split(logits, edges), strict=True))
    metrics = {"auc": auc, "logloss": log_loss}
    return Scores(
        {name: metric(labels, logits) for name, metric in metrics.items()},
        {name: [metric(*rows) for rows in domains] for name, metric in metrics.items()},
    )
