"""Metrics for click prediction and for ranking."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean

import numpy as np

from sdsp.training.results import Matrix, Scores

CUTS = 5, 10


def auc(labels: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    positive = labels > 0.5
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    if not (len(positives) and len(negatives)):
        return None
    below = int(negatives.searchsorted(positives, "left").sum())
    not_above = int(negatives.searchsorted(positives, "right").sum())
    return (below + not_above) / (2 * len(positives) * len(negatives))


def auc_influence(
    labels: np.ndarray, scores: np.ndarray, groups: np.ndarray, count: int
) -> np.ndarray:
    """How far each group's rows move the AUC: DeLong's placements, summed by group."""
    positive, total = labels > 0.5, np.zeros(count)
    if positive.all() or not positive.any():
        return total
    for own, sign in ((positive, 1), (~positive, -1)):
        others, order = np.sort(scores[~own]), np.argsort(scores[own])
        ranked = scores[own][order]
        beaten = others.searchsorted(ranked, "left") + others.searchsorted(ranked, "right")
        placements = sign * beaten / (2 * len(others))
        total += np.bincount(groups[own][order], placements - placements.mean(), count) / len(order)
    return total


def grouped_auc(labels: np.ndarray, scores: np.ndarray, users: np.ndarray) -> float | None:
    """The mean of each user's own AUC, weighted by their rows, over users with both labels."""
    if not len(labels):
        return None
    places = np.empty(len(scores), np.int64)
    places[scores.argsort()] = np.arange(len(scores))
    order = (users.astype(np.int64) * len(scores) + places).argsort()  # lexsort is not vectorised
    labels, scores, users = labels[order], scores[order], users[order]
    new_user = np.append(True, users[1:] != users[:-1])
    ties = np.flatnonzero(new_user | np.append(True, scores[1:] != scores[:-1]))
    tied = np.diff(ties, append=len(labels))
    starts = np.flatnonzero(new_user)
    rows = np.diff(starts, append=len(labels))
    ranks = np.repeat(ties + (tied + 1) / 2, tied) - np.repeat(starts, rows)
    positives = np.add.reduceat(labels.astype(float), starts)
    wins = np.add.reduceat(ranks * labels, starts) - positives * (positives + 1) / 2
    pairs = positives * (rows - positives)
    both = pairs > 0
    return float(np.average(wins[both] / pairs[both], weights=rows[both])) if both.any() else None


def log_loss(labels: np.ndarray, logits: np.ndarray) -> float | None:
    if not len(labels):
        return None
    # Softplus spelled out: np.logaddexp does not vectorise.
    losses = np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))
    return float(losses.mean(dtype=np.float64))


def click_scores(
    labels: np.ndarray, logits: np.ndarray, counts: Sequence[int], users: np.ndarray | None = None
) -> Scores:
    def of(rows: slice) -> dict[str, float | None]:
        own = labels[rows], logits[rows]
        grouped = {} if users is None else {"gauc": grouped_auc(*own, users[rows])}
        return {"auc": auc(*own), "logloss": log_loss(*own)} | grouped

    overall = of(slice(None))
    domains = [of(slice(*ends)) for ends in pairwise(accumulate(counts, initial=0))]
    return Scores(overall, {name: [own[name] for own in domains] for name in overall})


def hit(ranks: np.ndarray, cut: int = 10) -> np.ndarray:
    return np.asarray(ranks <= cut, float)


def ndcg(ranks: np.ndarray, cut: int = 10) -> np.ndarray:
    return np.asarray(hit(ranks, cut) / np.log2(ranks.astype(float) + 1))


def mean_influence(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """How far each group's rows move the mean."""
    rows = len(values) or 1
    return np.bincount(groups, values - values.sum() / rows, count) / rows


def ranking_scores(ranks: dict[str, list[np.ndarray]], gates: Matrix | None) -> Scores:
    """From each domain's ranks, by their metrics' prefix. Overall, all domains weigh the same."""
    by_domain = {
        f"{prefix}{name}_at_{cut}": [
            float(of(own, cut).mean()) if len(own) else None for own in each
        ]
        for prefix, each in ranks.items()
        for name, of in (("ndcg", ndcg), ("hr", hit))
        for cut in reversed(CUTS)
    }
    known = {name: [v for v in values if v is not None] for name, values in by_domain.items()}
    return Scores(
        {name: fmean(own) if own else None for name, own in known.items()}, by_domain, gates
    )
