"""Short trainings on subsets of the domains, which branch off one warm-up.

A branch takes half the warm-up's dense weights on top of fresh ones. So it skips the slow and
erratic start, and yet revives units that a large domain has silenced. Its embeddings begin afresh:
the warm-up's already hold most of what a left-out domain has to teach.
"""

from itertools import combinations, permutations
from math import comb

import numpy as np

from sdsp.selection.routes import WORTH_TRAINING, ScoresBySubset, Subset, least_gain
from sdsp.training.results import Matrix, ValidationScores, as_matrix
from sdsp.training.subsets import ENDLESS, SubsetTrainings

MOST_DOMAINS_FOR_PAIRS = 12
# In units of patience: a branch's wait for a better point, and the limits on its own epochs.
_WAIT, _SHORTEST, _LONGEST = 0.5, 0.75, 5.0
_LEVEL, _EARLIER = 0.0015, 0.7  # it ends on gaining so little since that share of its epochs
_RATE_FACTOR = 2
_AVERAGING = 0.25  # steadies the comparison, also where the training itself goes without


def branching_epochs(domains: int) -> float:
    """In units of patience: a branch without each domain, and a shorter one for each pair."""
    pairs = comb(domains, 2) if domains <= MOST_DOMAINS_FOR_PAIRS else 0
    return 2 * domains + (domains + pairs) / 2


class Branches:
    def __init__(self, trainings: SubsetTrainings) -> None:
        self._trainings, self._everyone = trainings, trainings.everyone
        self.epochs = trainings.patience  # spent so far, in passes over all rows
        self.trunk = trainings.pausing_every(self.epochs)
        drawn = self.trunk.network.snapshot()
        self.warm_up = next(self.trunk.run()).validation
        self._start = self.trunk.network.snapshot()
        del self._start["features.table"]
        for name, _ in self.trunk.network.get_submodule("backbone").named_parameters("backbone"):
            self._start[name] = self._start[name] / 2 + drawn[name]
        self._has_pairs = len(self._everyone) <= MOST_DOMAINS_FOR_PAIRS
        self.scores: dict[Subset, list[ValidationScores]] = {}

    def gains(self) -> dict[str, Matrix]:
        """By measure. Each is a difference between two branches."""
        size = len(self._trainings.data.encoder.domains)
        gains = {name: np.full((size, size), np.nan) for name in self._companies(0)}
        for domain, source in permutations(self._everyone, 2):
            for name, company in self._companies(domain).items():
                gains[name][domain, source] = self._gain(domain, company | {source}, source)
        return {name: as_matrix(values) for name, values in gains.items()}

    def candidates(self) -> ScoresBySubset:
        """Also tries, for each domain that seems to be harmed, dropping all its likely causes."""
        for size in (1, 2) if self._has_pairs else (1,):
            for subset in combinations(self._everyone, size):
                self._scores_of(frozenset(subset))
        for domain in list(filter(self._seems_harmed, self._everyone)):
            others = self._everyone - {domain}
            for company in self._companies(domain).values():
                helpful = (j for j in others if self._gain(domain, company | {j}, j) > 0)
                self._scores_of(frozenset((domain, *helpful)))
        return self.scores

    def _companies(self, domain: int) -> dict[str, Subset]:
        """Whom a source joins, under each measure."""
        alone = {"pairwise": frozenset({domain})} if self._has_pairs else {}
        return {"leave_one_out": self._everyone} | alone

    def _gain(self, domain: int, subset: Subset, source: int) -> float:
        return least_gain(
            domain, self._scores_of(subset), self._scores_of(subset - {source}), standard_errors=0
        )

    def _seems_harmed(self, domain: int) -> bool:
        shared = self._scores_of(self._everyone)
        subsets = [self._everyone - {other} for other in self._everyone] + [*self.scores]
        return any(
            least_gain(domain, self._scores_of(subset), shared, WORTH_TRAINING) > 0
            for subset in subsets
            if domain in subset
        )

    def _scores_of(self, subset: Subset) -> list[ValidationScores]:
        if subset not in self.scores:
            self.scores[subset] = [self._branch(subset)]
        return self.scores[subset]

    def _branch(self, subset: Subset) -> ValidationScores:
        trainings, share = self._trainings, self._trainings.share(subset)
        rate = _RATE_FACTOR * trainings.config.training.learning_rate
        changes = ENDLESS | {"training.learning_rate": rate, "training.averaging": _AVERAGING}
        branch, curve = trainings.on(subset, changes, self._start), {}
        # A small subset may take as many steps as a large one waits, to get anywhere at all.
        wait = _WAIT * trainings.patience / share
        longest = max(_LONGEST * trainings.patience, wait)
        for report in branch.run():
            epoch = report.validation.epoch
            values = branch.task.domain_objectives(report.validation.scores)
            curve[epoch] = [merit for merit in values if merit is not None]
            is_level = epoch >= _SHORTEST * trainings.patience and _has_levelled(curve)
            if is_level or epoch >= longest or branch.waited(epoch) >= wait:
                break
        self.epochs += epoch * share
        return branch.validation_scores()


def _has_levelled(curve: dict[float, list[float]]) -> bool:
    """From the domains' objectives by epoch."""
    earlier = [values for epoch, values in curve.items() if epoch <= _EARLIER * max(curve)]
    if not earlier:
        return False
    gains = np.max([*curve.values()], 0) - np.max(earlier, 0)
    return bool(gains.sum() <= _LEVEL * len(gains))
