"""An oracle's complete runs, and estimates of any weighted sum of their test scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.influences import Influences
from sdsp.plans.oracle.design import Design, Run, Sharing
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.stats.intervals import GROUPS, Estimates
from sdsp.stats.verdicts import verdicts
from sdsp.training.results import Outcome
from sdsp.wording import amount


class Term(NamedTuple):
    """A multiple of one domain's test score in one of a seed's runs."""

    weight: float
    sharing: Sharing | None
    domain: int


Contrast = list[Term]


def gain(domain: int, of: Sharing | None, over: Sharing) -> Contrast:
    return [Term(1, of, domain), Term(-1, over, domain)]


def scaled(factor: float, contrasts: Iterable[Contrast]) -> Contrast:
    """Their sum, times `factor`."""
    return [term._replace(weight=factor * term.weight) for terms in contrasts for term in terms]


@dataclass(frozen=True)
class Effects:
    estimates: Estimates
    verdicts: np.ndarray

    def text(self, place: int | tuple[int, ...] = (), signed: bool = True) -> str:
        mean = self.estimates.mean[place]
        return amount(mean if signed else abs(mean), self._half_width[place], signed)

    @cached_property
    def _half_width(self) -> np.ndarray:
        return self.estimates.half_width()


class Contrasts:
    """Only whole seeds count, so that every comparison is paired over the same ones."""

    def __init__(
        self, ledger: Ledger, plan: PlanRecord, design: Design, trials: list[Trial]
    ) -> None:
        self.data, self.design = plan.data, design
        self.task, self.chosen_by = plan.task, plan.objective.in_one_domain
        self._influences = Influences(ledger, plan)
        runs = {Run.of(t.proposal, plan.data.domains): t for t in trials if t.record.outcome}
        unmeasured = {run: runs.pop(run) for run in list(runs) if run.purpose}
        self.trials = {run: t for run, t in runs.items() if ledger.has_logits(t.proposal.trial)}
        self.next_runs = NextRuns.of(design, self.trials | unmeasured, plan)
        self.seeds = self.next_runs.whole_seeds

    def outcome(self, seed: int, sharing: Sharing | None) -> Outcome:
        outcome = self.trials[Run(seed, sharing)].record.outcome
        assert outcome
        return outcome

    @cached_property
    def defined(self) -> list[int]:
        """The domains that have a test score, and a way to choose a checkpoint."""
        scores = self.outcome(self.seeds[0], self.design.baseline).test.by_domain[
            self.task.main_metric
        ]
        validated = self.data.rows["validation"]
        return [d for d, score in enumerate(scores) if score is not None and validated[d]]

    def test_score(self, seed: int, sharing: Sharing | None, domain: int) -> float:
        score = self.outcome(seed, sharing).test.by_domain[self.task.main_metric][domain]
        return score if score is not None and domain in self.defined else np.nan

    def mean_score(self, sharing: Sharing | None, domain: int) -> float:
        """On test rows, over the seeds."""
        return fmean(self.test_score(seed, sharing, domain) for seed in self.seeds)

    def each_and_mean(self, of: Callable[[int, int], Contrast]) -> tuple[Effects, Effects]:
        """A contrast, given by seed and domain: in each domain, and averaged over them."""
        size, defined = self.design.domains, self.defined
        return (
            self.effects(lambda seed: [of(seed, d) for d in range(size)], size),
            self.effects(lambda s: [scaled(1 / (len(defined) or 1), (of(s, d) for d in defined))]),
        )

    def effects(self, contrasts: Callable[[int], Sequence[Contrast]], *shape: int) -> Effects:
        """One family of contrasts, given for each seed. An empty contrast is undefined."""
        by_seed = (self._evaluate(seed, contrasts(seed), shape) for seed in self.seeds)
        groups = [
            max((self.groups[term.domain] for term in terms), default=0)
            for terms in contrasts(self.seeds[0])
        ]
        estimates, config = Estimates.of(by_seed, np.reshape(groups, shape)), self.design.config
        return Effects(estimates, verdicts(estimates, config.margin, config.false_discovery_rate))

    def _evaluate(
        self, seed: int, contrasts: Sequence[Contrast], shape: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        columns: dict[tuple[Sharing | None, int], int] = {}
        entries = [
            (weight, row, columns.setdefault((sharing, domain), len(columns)))
            for row, terms in enumerate(contrasts)
            for weight, sharing, domain in terms
        ]
        weights, *places = np.reshape(entries, (-1, 3)).T
        matrix = sparse.csr_array((weights, np.array(places, int)), (len(contrasts), len(columns)))
        values = matrix @ np.array([self.test_score(seed, *column) for column in columns])
        values[[not terms for terms in contrasts]] = np.nan
        each = [self._influences.of(self.trials[Run(seed, own)], d) for own, d in columns]
        influences = matrix @ np.reshape(each, (-1, GROUPS))
        return values.reshape(shape), influences.reshape(*shape, GROUPS)

    @cached_property
    def groups(self) -> list[int]:
        """Of test users, in each domain."""
        return [self._influences.groups[d] for d in range(self.design.domains)]
