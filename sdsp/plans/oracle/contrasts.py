"""An oracle's complete runs, and estimates of any weighted sum of their scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.runs import Run, Sharing
from sdsp.stats.intervals import Estimates
from sdsp.stats.verdicts import verdicts
from sdsp.training.results import Outcome
from sdsp.wording import amount


class Term(NamedTuple):
    """A multiple of one domain's score in one of a seed's runs."""

    weight: float
    sharing: Sharing | None
    domain: int


Contrast = list[Term]
Family = Callable[[int], Sequence[Contrast]]  # each seed's contrasts, which are called together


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

    def as_exact(self) -> "Effects":
        """For effects that are zero by construction."""
        mean = self.estimates.mean
        estimates = Estimates(mean, mean, mean, mean, np.full(np.shape(mean), 2), 2, 2)
        return Effects(estimates, np.where(np.isnan(mean), "undefined", "negligible"))

    def to_dict(self) -> dict[str, Any]:
        """Of a single effect."""
        own = self.estimates
        values = {"gain": own.mean, "low": own.low, "high": own.high}
        plain = {name: float(v) if np.isfinite(v) else None for name, v in values.items()}
        return plain | {"verdict": str(self.verdicts)}

    @cached_property
    def _half_width(self) -> np.ndarray:
        return self.estimates.half_width()


class Contrasts(ABC):
    """Over `seeds`, each of which has all the runs that it is asked about."""

    rows_name: ClassVar[str]  # of those that the scores are on

    def __init__(
        self, plan: PlanRecord, design: Design, trials: Mapping[Run, Trial], seeds: list[int]
    ) -> None:
        self.data, self.design, self.trials, self.seeds = plan.data, design, trials, seeds
        self.task, self.chosen_by = plan.task, plan.objective.in_one_domain

    def outcome(self, seed: int, sharing: Sharing | None) -> Outcome:
        outcome = self.trials[Run(seed, sharing)].record.outcome
        assert outcome
        return outcome

    @property
    @abstractmethod
    def defined(self) -> list[int]:
        """The domains that have a score."""

    @property
    @abstractmethod
    def groups(self) -> list[int]:
        """Of users with the rarer label, in each domain."""

    @abstractmethod
    def mean_score(self, sharing: Callable[[int], Sharing | None], domain: int) -> float:
        """Over the seeds, each of which names its run."""

    def score_of(self, sharing: Sharing | None, domain: int) -> float:
        return self.mean_score(lambda seed: sharing, domain)

    @abstractmethod
    def choice_score(self, sharing: Sharing, domain: int, but: int | None = None) -> float:
        """What ranks a domain's subsets. It reads no test row, nor one that judges seed `but`."""

    @abstractmethod
    def _estimates(self, contrasts: Family, shape: tuple[int, ...]) -> Estimates: ...

    @abstractmethod
    def _mean_of(self, contrasts: Family) -> Estimates:
        """Of a family with one contrast for each defined domain."""

    def each_and_mean(self, of: Callable[[int, int], Contrast]) -> tuple[Effects, Effects]:
        """A contrast, given by seed and domain: in each domain, and averaged over them."""
        size = self.design.domains
        return (
            self.effects(lambda seed: [of(seed, d) for d in range(size)], size),
            self._called(self._mean_of(lambda seed: [of(seed, d) for d in self.defined] or [[]])),
        )

    def effects(self, contrasts: Family, *shape: int) -> Effects:
        """An empty contrast is undefined."""
        return self._called(self._estimates(contrasts, shape))

    def _called(self, estimates: Estimates) -> Effects:
        config = self.design.config
        return Effects(estimates, verdicts(estimates, config.margin, config.false_discovery_rate))

    def _groups_of(self, contrasts: Sequence[Contrast]) -> np.ndarray:
        return np.array([max((self.groups[t.domain] for t in own), default=0) for own in contrasts])

    def _validation_score(self, sharing: Sharing, domain: int) -> float:
        each = (self.outcome(seed, sharing).validation for seed in self.seeds)
        return fmean(self.task.domain_score(own, self.chosen_by, domain) for own in each)


Column = tuple[Sharing | None, int]  # a run, and a domain


def as_matrix(contrasts: Sequence[Contrast]) -> tuple[sparse.csr_array, list[Column]]:
    """[contrasts, columns] of weights, and the score that each column stands for."""
    columns: dict[Column, int] = {}
    entries = [
        (weight, row, columns.setdefault((sharing, domain), len(columns)))
        for row, terms in enumerate(contrasts)
        for weight, sharing, domain in terms
    ]
    weights, *places = np.reshape(entries, (-1, 3)).T
    shape = len(contrasts), len(columns)
    return sparse.csr_array((weights, np.array(places, int)), shape), list(columns)
