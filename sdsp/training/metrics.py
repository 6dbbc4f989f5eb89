"""Metrics for click prediction and for ranking."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sdsp.protocols.task import WITHIN_DOMAINS
from sdsp.training.results import Matrix, Scores

CUTS = 5, 10
RowWeights = np.ndarray | None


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
        total += mean_influence(placements, groups[rows], count, _part(weights, rows))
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


def _part(weights: RowWeights, rows: np.ndarray | slice) -> RowWeights:
    return None if weights is None else weights[rows].astype(float)


class UserAucs(NamedTuple):
    """Of the users who have both labels."""

    users: np.ndarray
    aucs: np.ndarray
    masses: np.ndarray  # their rows, or the sum of those rows' weights


def user_aucs(
    labels: np.ndarray, scores: np.ndarray, users: np.ndarray, weights: RowWeights = None
) -> UserAucs:
    if not len(labels):
        return UserAucs(users, np.empty(0), np.empty(0))
    places = np.empty(len(scores), np.int64)
    places[scores.argsort()] = np.arange(len(scores))
    order = (users.astype(np.int64) * len(scores) + places).argsort()  # lexsort is not vectorised
    labels, scores, users = labels[order].astype(float), scores[order], users[order]
    masses = 1 if weights is None else weights[order]
    new_user = np.append(True, users[1:] != users[:-1])
    ties = np.flatnonzero(new_user | np.append(True, scores[1:] != scores[:-1]))
    positives, negatives = (np.add.reduceat(own * masses, ties) for own in (labels, 1 - labels))
    starts = np.flatnonzero(new_user[ties])
    before = negatives.cumsum() - negatives
    beaten = before - np.repeat(before[starts], np.diff(starts, append=len(ties))) + negatives / 2
    wins, positives, negatives = (
        np.add.reduceat(own, starts) for own in (positives * beaten, positives, negatives)
    )
    both = (pairs := positives * negatives) > 0
    return UserAucs(users[new_user][both], wins[both] / pairs[both], (positives + negatives)[both])


def log_loss(labels: np.ndarray, logits: np.ndarray, weights: RowWeights = None) -> float | None:
    if not len(labels):
        return None
    # Softplus spelled out: np.logaddexp does not vectorise.
    losses = np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))
    return float(np.average(losses.astype(float), 0, weights))


def weighted_mean(values: Sequence[float | None], masses: Sequence[float]) -> float | None:
    """Over the values that are defined."""
    known = [(value, mass) for value, mass in zip(values, masses, strict=True) if value is not None]
    return fmean(*zip(*known, strict=True)) if known else None


def click_scores(
    labels: np.ndarray,
    logits: np.ndarray,
    counts: Sequence[int],
    users: np.ndarray | None = None,
    weights: RowWeights = None,
) -> Scores:
    """Only the pooled `auc` ever compares rows of two domains."""
    parts = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
    domains = [(labels[rows], logits[rows], _part(weights, rows)) for rows in parts]
    masses = [len(own) if mass is None else mass.sum() for own, _, mass in domains]
    by_domain = {
        "auc": [auc(*own) for own in domains],
        "logloss": [log_loss(*own) for own in domains],
    }
    overall = {
        WITHIN_DOMAINS: weighted_mean(by_domain["auc"], masses),
        "auc": auc(labels, logits, weights),
        "logloss": weighted_mean(by_domain["logloss"], masses),
    }
    if users is not None:
        each = [user_aucs(labels[at], logits[at], users[at], _part(weights, at)) for at in parts]
        by_domain["gauc"] = [
            float(np.average(own.aucs, 0, own.masses)) if len(own.aucs) else None for own in each
        ]
        overall["gauc"] = weighted_mean(by_domain["gauc"], [own.masses.sum() for own in each])
    return Scores(overall, by_domain)


def hit(ranks: np.ndarray, cut: int = 10) -> np.ndarray:
    return np.asarray(ranks <= cut, float)


def ndcg(ranks: np.ndarray, cut: int = 10) -> np.ndarray:
    return np.asarray(hit(ranks, cut) / np.log2(ranks.astype(float) + 1))


def mean_influence(
    values: np.ndarray, groups: np.ndarray, count: int, weights: RowWeights = None
) -> np.ndarray:
    """How far each group's rows move the mean."""
    shares = (
        np.full(len(values), 1 / (len(values) or 1)) if weights is None else weights / weights.sum()
    )
    return np.bincount(groups, (values - values @ shares) * shares, count)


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
