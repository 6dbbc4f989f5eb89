"""Contrasts between trainings on folds, each judged on rows of its own."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from sdsp.plans.oracle.contrasts import Contrast, Contrasts, Family, as_matrix
from sdsp.plans.oracle.runs import Run, Sharing
from sdsp.stats.intervals import Estimates
from sdsp.stats.pooling import Pooled
from sdsp.training.results import ValidationScores
from sdsp.training.task import USER_GROUPS


class OnFolds(Contrasts):
    """A seed counts by the domain's judged rows, and not at all for a contrast that it lacks."""

    rows_name = "judged"

    @cached_property
    def defined(self) -> list[int]:
        return np.flatnonzero(self._weights.any(0)).tolist()

    @cached_property
    def groups(self) -> list[int]:
        shared = [self._judged(seed, self.design.baseline) for seed in self.seeds]
        found = []
        for d, rows in enumerate(self._weights[: self.design.config.folds].sum(0)):
            moved = np.any([self._influence(own, d) for own in shared], 0).sum()
            found.append(int(min(rows, moved or USER_GROUPS)))
        return found

    def mean_score(self, sharing: Callable[[int], Sharing | None], domain: int) -> float:
        scores = [self._judged(seed, sharing(seed)) for seed in self.seeds]
        return self._mean(scores, domain, self._weights[:, domain])

    def choice_score(self, sharing: Sharing, domain: int, but: int | None = None) -> float:
        weights = self._weights[:, domain] * [seed != but for seed in self.seeds]
        if not weights.any():
            return self._validation_score(sharing, domain)
        scores = [self._judged(seed, sharing, self.chosen_by) for seed in self.seeds]
        return self._mean(scores, domain, weights)

    def _mean(
        self, scores: Sequence[ValidationScores | None], domain: int, weights: np.ndarray
    ) -> float:
        values = np.array([own and own.merits[domain] for own in scores], float)
        return float(Pooled.of(values, np.zeros((len(values), 1)), weights).mean)

    @cached_property
    def _weights(self) -> np.ndarray:
        """[seeds, domains]"""
        shared = (self._judged(seed, self.design.baseline) for seed in self.seeds)
        return np.array([own.scarce if own else [0] * self.design.domains for own in shared])

    def _judged(
        self, seed: int, sharing: Sharing | None, metric: str | None = None
    ) -> ValidationScores | None:
        trial = self.trials.get(Run(seed, sharing))
        fold = trial and trial.record.outcome and trial.record.outcome.fold
        return fold.judged[metric or self.task.main_metric] if fold else None

    def _influence(self, scores: ValidationScores | None, domain: int) -> Sequence[float]:
        return (scores and scores.influences and scores.influences[domain]) or [0] * USER_GROUPS

    def _estimates(self, contrasts: Family, shape: tuple[int, ...]) -> Estimates:
        groups = self._groups_of(contrasts(self.seeds[0])).reshape(shape)
        peers = max(len(self.defined) - 1, 0)
        return Estimates.of_folds(self._pooled(contrasts, shape), groups, peers)

    def _mean_of(self, contrasts: Family) -> Estimates:
        first = contrasts(self.seeds[0])
        pooled = self._pooled(contrasts, (len(first),)).averaged()
        return Estimates.of_folds(pooled, self._groups_of(first).max())

    def _pooled(self, contrasts: Family, shape: tuple[int, ...]) -> Pooled:
        values, influences = zip(
            *(self._evaluate(s, contrasts(s)) for s in self.seeds), strict=True
        )
        domains = [terms[0].domain if terms else 0 for terms in contrasts(self.seeds[0])]
        return Pooled.of(
            np.reshape(values, (-1, *shape)),
            np.reshape(influences, (-1, *shape, USER_GROUPS)),
            self._weights[:, domains].reshape(-1, *shape),
        )

    def _evaluate(self, seed: int, contrasts: Sequence[Contrast]) -> tuple[np.ndarray, np.ndarray]:
        matrix, columns = as_matrix(contrasts)
        scores = [(self._judged(seed, sharing), domain) for sharing, domain in columns]
        values = matrix @ np.array([own and own.merits[d] for own, d in scores], float)
        values[[not terms for terms in contrasts]] = np.nan
        each = [self._influence(own, domain) for own, domain in scores]
        return values, matrix @ np.reshape(each, (-1, USER_GROUPS))
