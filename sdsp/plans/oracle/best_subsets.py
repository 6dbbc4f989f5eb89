"""The oracle's best subsets, and the selection method's choices beside them."""

from collections import Counter
from functools import cached_property
from itertools import product
from statistics import fmean

import numpy as np

from sdsp.plans.complete_trial import CompleteTrial, chosen_in
from sdsp.plans.oracle.contrasts import Contrasts, Effects, gain
from sdsp.plans.oracle.design import Run, Sharing
from sdsp.selection.routes import Subset
from sdsp.stats.agreement import is_prefix


class BestSubsets:
    """Chosen on validation rows, and only then scored on test rows. A tie goes to the larger."""

    def __init__(self, contrasts: Contrasts) -> None:
        self._contrasts, design = contrasts, contrasts.design
        domains = range(design.domains)
        if design.config.subsets == "joint":
            self.sets: Sharing = max(product(*map(design.candidates, domains)), key=self._overall)
        else:
            self.sets = tuple(map(self._best_for, domains))
        self.runs = design.measuring(self.sets)
        gains = [gain(d, run, design.baseline) for d, run in enumerate(self.runs)]
        self.over_sharing = contrasts.effects(lambda seed: gains, design.domains)

    def _overall(self, sharing: Sharing) -> float:
        return fmean(self._contrasts.outcome(s, sharing).objective for s in self._contrasts.seeds)

    def _best_for(self, domain: int) -> Subset:
        design = self._contrasts.design

        def value(subset: Subset) -> float:
            return _validation_score(self._contrasts, design.sharing(domain, subset), domain)

        return max(design.candidates(domain), key=value)


def _validation_score(contrasts: Contrasts, sharing: Sharing, domain: int) -> float:
    each = (contrasts.outcome(seed, sharing).validation for seed in contrasts.seeds)
    return fmean(contrasts.task.domain_score(own, contrasts.chosen_by, domain) for own in each)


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
    def regret(self) -> tuple[Effects, Effects]:
        return self._contrasts.each_and_mean(
            lambda seed, d: gain(d, self._best.runs[d], self.runs[seed][d])
        )

    @cached_property
    def over_sharing(self) -> tuple[Effects, Effects]:
        """Of the method's own runs, whose masks change as they train."""
        return self._contrasts.each_and_mean(lambda seed, d: gain(d, None, self._design.baseline))
