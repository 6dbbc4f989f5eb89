"""Contrasts between trainings on the data's own split, which are judged on its test rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.influences import Influences
from sdsp.plans.oracle.contrasts import Contrast, Contrasts, Family, as_matrix, scaled
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.runs import Run, Sharing
from sdsp.stats.intervals import GROUPS, Estimates


class OnTestRows(Contrasts):
    rows_name = "test"

    def __init__(
        self,
        plan: PlanRecord,
        design: Design,
        trials: Mapping[Run, Trial],
        seeds: list[int],
        influences: Influences,
    ) -> None:
        super().__init__(plan, design, trials, seeds)
        self._influences = influences

    @cached_property
    def defined(self) -> list[int]:
        """They also need a way to choose a checkpoint."""
        test = self.outcome(self.seeds[0], self.design.baseline).test
        scores, validated = test.by_domain[self.task.main_metric], self.data.rows["validation"]
        return [d for d, score in enumerate(scores) if score is not None and validated[d]]

    @cached_property
    def groups(self) -> list[int]:
        return [self._influences.groups[d] for d in range(self.design.domains)]

    def mean_score(self, sharing: Callable[[int], Sharing | None], domain: int) -> float:
        return fmean(self._score(seed, sharing(seed), domain) for seed in self.seeds)

    def choice_score(self, sharing: Sharing, domain: int, but: int | None = None) -> float:
        return self._validation_score(sharing, domain)

    def _score(self, seed: int, sharing: Sharing | None, domain: int) -> float:
        score = self.outcome(seed, sharing).test.by_domain[self.task.main_metric][domain]
        return score if score is not None and domain in self.defined else np.nan

    def _estimates(self, contrasts: Family, shape: tuple[int, ...]) -> Estimates:
        by_seed = (self._evaluate(seed, contrasts(seed), shape) for seed in self.seeds)
        return Estimates.of(by_seed, self._groups_of(contrasts(self.seeds[0])).reshape(shape))

    def _mean_of(self, contrasts: Family) -> Estimates:
        return self._estimates(lambda s: [scaled(1 / len(own := contrasts(s)), own)], ())

    def _evaluate(
        self, seed: int, contrasts: Sequence[Contrast], shape: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        matrix, columns = as_matrix(contrasts)
        values = matrix @ np.array([self._score(seed, *column) for column in columns])
        values[[not terms for terms in contrasts]] = np.nan
        each = [self._influences.of(self.trials[Run(seed, own)], d) for own, d in columns]
        influences = matrix @ np.reshape(each, (-1, GROUPS))
        return values.reshape(shape), influences.reshape(*shape, GROUPS)
