"""GAUC: each user's own AUC within a domain, weighted by their rows."""

from typing import NamedTuple

import numpy as np

from sdsp.protocols.metric import DomainScore, ScoredRows
from sdsp.stats.means import mean_influence
from sdsp.tasks.click.metrics import WITHIN_DOMAINS, ClickMetric


class Gauc(ClickMetric, name="gauc"):
    label, headline = "GAUC", WITHIN_DOMAINS
    is_objective = in_tables = needs_users = True

    def score(self, rows: ScoredRows) -> DomainScore:
        _, aucs, masses = user_aucs(rows)
        return DomainScore(float(np.average(aucs, 0, masses)) if len(aucs) else None, masses.sum())

    def influence(self, rows: ScoredRows, groups: int) -> np.ndarray:
        users, aucs, masses = user_aucs(rows)
        return mean_influence(aucs, users % groups, groups, masses)


class UserAucs(NamedTuple):
    """Of the users who have both labels."""

    users: np.ndarray
    aucs: np.ndarray
    masses: np.ndarray  # their rows, or the sum of those rows' weights


def user_aucs(rows: ScoredRows) -> UserAucs:
    labels, scores, users, weights = rows
    assert users is not None
    if not len(labels):
        return UserAucs(users, np.empty(0), np.empty(0))
    places = np.empty(len(scores), np.int64)
    places[scores.argsort()] = np.arange(len(scores))
    order = (users.astype(np.int64) * len(scores) + places).argsort()  # lexsort is not vectorised
    labels, scores, users = labels[order].astype(float), scores[order], users[order]
    masses = 1 if weights is None else weights[order].astype(float)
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
