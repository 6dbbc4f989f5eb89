"""What a click model's scores on held-out rows say, given how few positives they may rest on."""

from dataclasses import replace

import numpy as np

from sdsp.data.dataset import FEWEST_FOR_AUC, Split
from sdsp.protocols.task import in_one_domain
from sdsp.tasks.click.base_rates import Counts, log_odds, sigmoid
from sdsp.training.metrics import auc_influence, click_scores, mean_influence, user_aucs
from sdsp.training.results import Check, Scores, ValidationScores
from sdsp.training.task import USER_GROUPS


def scores_of(split: Split, logits: np.ndarray) -> Scores:
    counts = split.rows.counts.tolist()
    return click_scores(split.labels, logits, counts, split.users, split.weights)


class Judge:
    """Of the validation rows. A domain that borrows has no say in stopping or in selection."""

    def __init__(self, validation: Split, metric: str, borrows: np.ndarray) -> None:
        self._rows, self._metric, self._borrows = validation, metric, borrows
        self._rarer = validation.rarer_label
        self._steers = ~borrows if self._rarer[~borrows].any() else np.ones_like(borrows)
        self._steering = validation.only(self._steers.tolist())
        if metric != "gauc":
            self._steering = replace(self._steering, users=None)
        counts = Counts.of(validation)
        logits = log_odds(counts.positives, counts.rows)
        self._base_losses = np.logaddexp(0, logits) - logits * counts.rates

    def objective(self, scores: Scores) -> float:
        """What a search ranks by."""
        return self._merit(scores, self._rarer.sum() >= FEWEST_FOR_AUC)

    def progress(self, scores: Scores, logits: np.ndarray) -> float:
        """What picks the checkpoint that the domains share."""
        if not self._steers.all():
            scores = scores_of(self._steering, logits[self._steers.repeat(self._rows.rows.counts)])
        return self._merit(scores, self._rarer[~self._borrows].sum() >= FEWEST_FOR_AUC)

    def _merit(self, scores: Scores, has_enough: bool) -> float:
        value = scores.overall[self._metric] if has_enough else None
        return -(scores.overall["logloss"] or 0.0) if value is None else value

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        """Where log loss stands in, it is the share of the base rate's loss that is gone."""
        found: list[float | None] = []
        for domain, loss in enumerate(scores.by_domain["logloss"]):
            value = scores.by_domain[in_one_domain(self._metric)][domain]
            if loss is None or self._borrows[domain]:
                value = None
            elif value is None or self._rarer[domain] < FEWEST_FOR_AUC:
                value = float(1 - loss / self._base_losses[domain])
            found.append(value)
        return found

    def standing(self, scores: Scores, logits: np.ndarray) -> ValidationScores:
        moves = _influences(self._rows, logits, by_user=self._metric == "gauc")
        return ValidationScores(
            scores.by_domain[in_one_domain(self._metric)],
            [
                own.round(7).tolist() if rarer and not borrows else []
                for own, rarer, borrows in zip(moves, self._rarer, self._borrows, strict=True)
            ],
        )


def check_of(test: Split, logits: np.ndarray) -> Check:
    weights = np.ones(len(logits)) if test.weights is None else test.weights
    predicted, actual, masses = (
        np.array([own.sum() for own in test.by_domain(column * weights)])
        for column in (sigmoid(logits), test.labels, 1)
    )
    masses *= test.rarer_label > 0
    moves = np.array(_influences(test, logits))
    error = float(np.linalg.norm(masses @ moves) / (masses.sum() or 1))
    *each, overall = (
        float(ours / theirs) if theirs else None
        for ours, theirs in [*zip(predicted, actual, strict=True), (predicted.sum(), actual.sum())]
    )
    # Rounded, since the last digit of a matrix product differs from worker to worker.
    return Check(each, overall, np.linalg.norm(moves, axis=1).round(7).tolist(), round(error, 7))


def _influences(split: Split, logits: np.ndarray, by_user: bool = False) -> list[np.ndarray]:
    """For each domain, how far each group of users moves its AUC, or its GAUC."""
    users = np.arange(len(logits)) if split.users is None else split.users
    found = []
    for labels, own, who, weights in zip(
        *map(split.by_domain, (split.labels, logits, users, split.weights)), strict=True
    ):
        if by_user:
            each = user_aucs(labels, own, who, weights)
            groups = each.users % USER_GROUPS
            found.append(mean_influence(each.aucs, groups, USER_GROUPS, each.masses))
        else:
            found.append(auc_influence(labels, own, who % USER_GROUPS, USER_GROUPS, weights))
    return found
