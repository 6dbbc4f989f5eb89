"""What an oracle needs next, and what it recommends, as far as its trials so far tell."""

from collections.abc import Mapping
from functools import cached_property

from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.oracle.design import BRANCHES, RECOMMENDED, Design, FastDesign, Run
from sdsp.selection.routes import (
    WORTH_JOINING,
    WORTH_TRAINING,
    Routes,
    ScoresBySubset,
    Subset,
    groups_of,
    likely_routes,
    sure_routes,
)
from sdsp.training.results import Estimate, ValidationScores


class NextRuns:
    def __init__(self, design: Design, trials: Mapping[Run, Trial], pinned: str | None) -> None:
        """`pinned` is the trial to recommend whatever the others tell."""
        self._design, self._pinned = design, pinned
        self._complete = {run: trial for run, trial in trials.items() if trial.record.outcome}

    @staticmethod
    def of(
        design: Design, trials: Mapping[Run, Trial], plan: PlanRecord | None = None
    ) -> "NextRuns":
        # An outdated oracle trains no more, so it keeps to the model that it has.
        pinned = plan.recommended if plan and plan.is_outdated else None
        fitting = FastNextRuns if isinstance(design, FastDesign) else NextRuns
        return fitting(design, trials, pinned)

    def needs(self, seed: int) -> list[Run]:
        """One seed's trainings."""
        learned = self._complete.get(Run(seed, None))
        return self._design.runs(seed) + (self._design.follow_ups(learned) if learned else [])

    def wanted(self) -> list[Run]:
        """Seed by seed, so that an unfinished oracle already has whole seeds to show."""
        first, *others = map(self.needs, self._design.seeds)
        return [*first, *self._design.estimates, *(run for runs in others for run in runs)]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        complete = filter(self._complete.__contains__, self._design.estimates)
        outcomes = {run.role: self._complete[run].record.outcome for run in complete}
        return {name: own.estimate for name, own in outcomes.items() if own and own.estimate}

    @cached_property
    def whole_seeds(self) -> list[int]:
        return [seed for seed in self._design.seeds if self._is_whole(seed)]

    @cached_property
    def routes(self) -> Routes:
        everyone, most = self._design.everyone, self._design.config.max_models
        for run, trial in self._complete.items():
            if run.sharing and trial.proposal.trial == self._pinned:
                return {d: own for d, own in enumerate(run.sharing) if own != everyone}
        if not self.whole_seeds:
            return {}
        return sure_routes(self._scores_by_subset(self.whole_seeds), everyone, most, self._branches)

    @property
    def recommended(self) -> Run:
        design = self._design
        if not self.routes:
            return Run(design.first_seed, design.baseline)
        sharing = tuple(self.routes.get(d, design.everyone) for d in range(design.domains))
        return Run(design.first_seed, sharing, RECOMMENDED)

    def _is_whole(self, seed: int) -> bool:
        needed = self.needs(seed)
        return bool(needed) and all(run in self._complete for run in needed)

    @property
    def _branches(self) -> ScoresBySubset:
        """Subsets that were tried only briefly. They too count as comparisons."""
        return {}

    def _scores_by_subset(self, seeds: list[int]) -> ScoresBySubset:
        """Of the subsets that all of these seeds have trained."""
        design = self._design
        trained = ({max(r.sharing, key=len) for r in self.needs(s) if r.sharing} for s in seeds)
        return {
            subset: [
                _validation_scores(self._complete[design.run_on(subset, seed)]) for seed in seeds
            ]
            for subset in set.intersection(*trained)
        }


class FastNextRuns(NextRuns):
    """The first seed trains what the estimate suggests, and the others what that seed confirms."""

    def needs(self, seed: int) -> list[Run]:
        design = self._design
        is_first = seed == design.first_seed
        groups = self._suggested if is_first else self._confirmed
        subsets = [design.everyone, *groups] if is_first or groups else []
        return [design.run_on(subset, seed) for subset in subsets]

    def _is_whole(self, seed: int) -> bool:
        return bool(self.estimates) and super()._is_whole(seed)

    @cached_property
    def _branches(self) -> ScoresBySubset:
        estimate = self.estimates.get(BRANCHES)
        return {frozenset(subset): [own] for subset, own in estimate.branches} if estimate else {}

    @cached_property
    def _suggested(self) -> list[Subset]:
        return self._likely(self._branches, WORTH_TRAINING)

    @cached_property
    def _confirmed(self) -> list[Subset]:
        first = self._design.first_seed
        if not self._is_whole(first):
            return []
        return self._likely(self._scores_by_subset([first]), WORTH_JOINING)

    def _likely(self, scores: ScoresBySubset, standard_errors: float) -> list[Subset]:
        everyone, most = self._design.everyone, self._design.config.max_models
        return groups_of(likely_routes(scores, everyone, most, standard_errors))


def _validation_scores(trial: Trial) -> ValidationScores:
    outcome, metric = trial.record.outcome, trial.proposal.config.objective.in_one_domain
    assert outcome
    return ValidationScores(outcome.validation.by_domain[metric], outcome.influences)
