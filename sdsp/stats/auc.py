"""The area under the ROC curve, and how far groups of rows move it."""

import numpy as np

from sdsp.stats.means import RowWeights, mean_influence


def auc(labels: np.ndarray, scores: np.ndarray, weights: RowWeights = None) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    positive = labels > 0.5
    if positive.all() or not positive.any():
        return None
    own, masses = _in_order(scores, weights, positive)
    return float(np.average(_share_beaten(own, *_in_order(scores, weights, ~positive)), 0, masses))


def auc_influence(
    labels: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    count: int,
    weights: RowWeights = None,
) -> np.ndarray:
    """How far each group's rows move the AUC: DeLong's placements, summed by group."""
    positive, total = labels > 0.5, np.zeros(count)
    if positive.all() or not positive.any():
        return total
    for own, sign in ((positive, 1), (~positive, -1)):
        rows = np.flatnonzero(own)[np.argsort(scores[own])]
        placements = sign * _share_beaten(scores[rows], *_in_order(scores, weights, ~own))
        masses = None if weights is None else weights[rows].astype(float)
        total += mean_influence(placements, groups[rows], count, masses)
    return total


def _in_order(
    scores: np.ndarray, weights: RowWeights, rows: np.ndarray
) -> tuple[np.ndarray, RowWeights]:
    if weights is None:  # sorting alone is several times as fast
        return np.sort(scores[rows]), None
    order = np.flatnonzero(rows)[np.argsort(scores[rows])]
    return scores[order], weights[order].astype(float)


def _share_beaten(scores: np.ndarray, others: np.ndarray, weights: RowWeights) -> np.ndarray:
    below, not_above = others.searchsorted(scores, "left"), others.searchsorted(scores, "right")
    if weights is None:
        return np.asarray((below + not_above) / (2 * len(others)))
    mass = np.append(0, weights.cumsum())
    return np.asarray((mass[below] + mass[not_above]) / (2 * mass[-1]))
