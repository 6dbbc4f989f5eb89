"""What a click model's scores on held-out rows say, given how few positives they may rest on."""

from dataclasses import replace

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import FEWEST_FOR_AUC, Split
from sdsp.protocols.metric import Metric, ScoredRows
from sdsp.tasks.click.base_rates import Counts, log_odds, sigmoid
from sdsp.tasks.click.metrics.auc import AucWithinDomains
from sdsp.training.results import Check, Scores, Swaps, ValidationScores
from sdsp.training.task import USER_GROUPS

_FEWEST_FOR_AN_ERROR = 4  # rows of the rarer label


def scored(split: Split, logits: np.ndarray) -> ScoredRows:
    return ScoredRows(split.labels, logits, split.users, split.weights)


class Validator:
    """Reads validation scores. A domain that borrows has no say in stopping or in selection."""

    def __init__(self, validation: Split, config: TrialConfig, borrows: np.ndarray) -> None:
        self._rows, self._metric, self._borrows = validation, config.objective, borrows
        self._rarer = validation.rarer_label
        # Folds are there to compare trainings, and the loss picks a checkpoint with less luck.
        self._stops_on_loss = bool(config.fold)
        self._steers = ~borrows if self._rarer[~borrows].any() else np.ones_like(borrows)
        self._steering = validation.only(self._steers.tolist())
        needed = dict.fromkeys([self._metric.name, self._metric.in_one_domain, "logloss"])
        self.metrics = [config.task.metrics[name] for name in needed]  # that `objective` reads
        counts = Counts.of(validation)
        logits = log_odds(counts.positives, counts.rows)
        self._base_losses = np.logaddexp(0, logits) - logits * counts.rates

    def objective(self, scores: Scores) -> float:
        return self._value(scores, self._rarer.sum() >= FEWEST_FOR_AUC)

    def progress(self, scores: Scores, logits: np.ndarray) -> float:
        if not self._steers.all():
            rows = scored(self._steering, logits[self._steers.repeat(self._rows.rows.counts)])
            scores = Scores.of(self.metrics, rows, self._steering.rows.counts)
        has_enough = self._rarer[~self._borrows].sum() >= FEWEST_FOR_AUC
        return self._value(scores, has_enough and not self._stops_on_loss)

    def _value(self, scores: Scores, has_enough: bool) -> float:
        value = scores.overall[self._metric.name] if has_enough else None
        return -(scores.overall["logloss"] or 0.0) if value is None else value

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        """Where log loss stands in, it is the share of the base rate's loss that is gone."""
        found: list[float | None] = []
        for domain, loss in enumerate(scores.by_domain["logloss"]):
            value = scores.by_domain[self._metric.in_one_domain][domain]
            if loss is None or self._borrows[domain]:
                value = None
            elif value is None or self._rarer[domain] < FEWEST_FOR_AUC:
                value = float(1 - loss / self._base_losses[domain])
            found.append(value)
        return found

    def validation_scores(self, scores: Scores, logits: np.ndarray) -> ValidationScores:
        moves = _influences(self._rows, logits, self._metric)
        return ValidationScores(
            scores.by_domain[self._metric.in_one_domain],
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
    moves = np.array(_influences(test, logits, AucWithinDomains()))
    error = float(np.linalg.norm(masses @ moves) / (masses.sum() or 1))
    *each, overall = (
        float(ours / theirs) if theirs else None
        for ours, theirs in [*zip(predicted, actual, strict=True), (predicted.sum(), actual.sum())]
    )
    # Rounded, since the last digit of a matrix product differs from worker to worker.
    return Check(each, overall, np.linalg.norm(moves, axis=1).round(7).tolist(), round(error, 7))


def judged_scores(
    judged: Split, scores: Scores, logits: np.ndarray, metric: Metric
) -> ValidationScores:
    assert judged.origins
    if judged.users is None:
        judged = replace(judged, users=judged.origins.units)
    moves, values = _influences(judged, logits, metric), scores.by_domain[metric.in_one_domain]
    rounded: list[list[float]] = [
        [] if v is None else own.round(7).tolist() for own, v in zip(moves, values, strict=True)
    ]
    return ValidationScores(values, rounded, judged.rarer_label.tolist())


def swaps_of(split: Split, logits: np.ndarray) -> Swaps:
    metric = AucWithinDomains()
    values = (metric.score(own).value for own in scored(split, logits).by_domain(split.rows.counts))
    errors = np.linalg.norm(_influences(split, logits, metric), axis=1)
    # A few rows understate their own spread, and one shows none: those get the error of guessing.
    rarer = split.rarer_label.clip(min=1)
    errors = np.where(rarer < _FEWEST_FOR_AN_ERROR, (12 * rarer) ** -0.5, errors)
    return Swaps([None if own is None else own - 0.5 for own in values], errors.round(7).tolist())


def _influences(split: Split, logits: np.ndarray, metric: Metric) -> list[np.ndarray]:
    users = np.arange(len(logits)) if split.users is None else split.users
    domains = scored(split, logits)._replace(users=users).by_domain(split.rows.counts)
    return [metric.influence(rows, USER_GROUPS) for rows in domains]
