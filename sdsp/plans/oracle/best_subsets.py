"""The oracle's best subsets, and the selection method's choices beside them."""

from collections import Counter
from functools import cached_property
from itertools import product
from statistics import fmean

import numpy as np

from sdsp.plans.complete_trial import CompleteTrial, chosen_in
from sdsp.plans.oracle.contrasts import Contrasts, Effects, gain
from sdsp.plans.oracle.runs import Run, Sharing
from sdsp.stats.agreement import is_prefix


class BestSubsets:
    """A tie goes to the larger. A seed's gain is that of a choice made without its judged rows."""

    def __init__(self, contrasts: Contrasts) -> None:
        self._contrasts, design = contrasts, contrasts.design
        self.sets = self._chosen()
        self.runs = design.measuring(self.sets)
        self.runs_of = dict.fromkeys(contrasts.seeds, self.runs)
        if design.config.folds:
            self.runs_of = {seed: design.measuring(self._chosen(seed)) for seed in contrasts.seeds}
        self.over_sharing = contrasts.effects(
            lambda s: [gain(d, run, design.baseline) for d, run in enumerate(self.runs_of[s])],
            design.domains,
        )

    def score(self, domain: int) -> float:
        return self._contrasts.mean_score(lambda seed: self.runs_of[seed][domain], domain)

    def _chosen(self, but: int | None = None) -> Sharing:
        design, value = self._contrasts.design, self._contrasts.choice_score
        domains = range(design.domains)
        if design.config.subsets == "joint":
            return max(product(*map(design.candidates, domains)), key=self._overall)
        return tuple(
            max(design.candidates(d), key=lambda own: value(design.sharing(d, own), d, but))
            for d in domains
        )

    def _overall(self, sharing: Sharing) -> float:
        return fmean(self._contrasts.outcome(s, sharing).objective for s in self._contrasts.seeds)


class LearnedSubsets:
    """Each seed's choice is measured by that seed's own oracle runs."""

    def __init__(self, contrasts: Contrasts, best: BestSubsets) -> None:
        self._contrasts, self._best, self._design = contrasts, best, contrasts.design
        trials = {seed: contrasts.trials[Run(seed, None)] for seed in contrasts.seeds}
        self.trials = [CompleteTrial(trial, contrasts.data) for trial in trials.values()]
        self.choices = [chosen_in(trial) for trial in trials.values()]
        self.runs = dict(zip(trials, map(self._design.measuring, self.choices), strict=True))
        commonest = [Counter(own).most_common(1)[0] for own in zip(*self.choices, strict=True)]
        self.sets: Sharing = tuple(subset for subset, _ in commonest)
        self.seeds_agreeing = [count for _, count in commonest]

    @cached_property
    def distances(self) -> np.ndarray | None:
        """[seeds, D, D], each row from its domain's best point."""
        each = [trial.distances for trial in self.trials]
        return np.array(each, float) if each[0] else None

    @cached_property
    def reachable(self) -> list[int] | None:
        """In how many seeds each domain's best subset was one the bandit could take."""
        if self.distances is None:
            return None
        return [
            sum(is_prefix(subset, domain, own[domain]) for own in self.distances)
            for domain, subset in enumerate(self._best.sets)
        ]

    @cached_property
    def regret(self) -> tuple[Effects, Effects] | None:
        if not self._design.has_regret:
            return None
        return self._contrasts.each_and_mean(
            lambda seed, d: gain(d, self._best.runs_of[seed][d], self.runs[seed][d])
        )

    @cached_property
    def over_sharing(self) -> tuple[Effects, Effects]:
        """Of the method's own runs, whose masks change as they train."""
        return self._contrasts.each_and_mean(lambda seed, d: gain(d, None, self._design.baseline))
