"""What an oracle needs next, and what it recommends, as far as its trials so far tell."""

from collections.abc import Mapping
from functools import cached_property

from sdsp.config import ESTIMATOR
from sdsp.ledger.records import Trial
from sdsp.plans.oracle.design import RECOMMENDED, Design, Run
from sdsp.protocols.task import in_one_domain, objective_of
from sdsp.selection.routes import (
    WORTH_JOINING,
    WORTH_TRAINING,
    Routes,
    Standings,
    Subset,
    groups_of,
    likely_routes,
    sure_routes,
)
from sdsp.training.results import Estimate, ValidationScores


class NextRuns:
    def __init__(
        self, design: Design, trials: Mapping[Run, Trial], settled: str | None = None
    ) -> None:
        """`settled` is the trial to recommend whatever the others tell."""
        self._design, self._settled = design, settled
        self._complete = {run: trial for run, trial in trials.items() if trial.record.outcome}

    def needs(self, seed: int) -> list[Run]:
        """One seed's trainings. In the fast mode, only a group that pays gets further seeds."""
        design = self._design
        if design.is_fast:
            is_first = seed == design.first_seed
            groups = self._suggested if is_first else self._upheld
            subsets = [design.everyone, *groups] if is_first or groups else []
            return [design.run_on(subset, seed) for subset in subsets]
        learned = self._complete.get(Run(seed, None))
        return design.runs(seed) + (design.follow_ups(learned) if learned else [])

    def wanted(self) -> list[Run]:
        """Seed by seed, so that an unfinished oracle already has whole seeds to show."""
        first, *others = map(self.needs, self._design.seeds)
        return [*first, *self._design.estimates, *(run for runs in others for run in runs)]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        trials = (self._complete[run] for run in self._design.estimates if run in self._complete)
        return {
            trial.proposal.config[ESTIMATOR]: outcome.estimate
            for trial in trials
            if (outcome := trial.record.outcome) and outcome.estimate
        }

    @cached_property
    def whole_seeds(self) -> list[int]:
        return [seed for seed in self._design.seeds if self._is_whole(seed)]

    @cached_property
    def routes(self) -> Routes:
        everyone, most = self._design.everyone, self._design.config.max_models
        for run, trial in self._complete.items():
            if run.sharing and trial.proposal.trial == self._settled:
                return {d: own for d, own in enumerate(run.sharing) if own != everyone}
        if not self.whole_seeds:
            return {}
        suggesting = self._branches if self._design.is_fast else {}
        return sure_routes(self._standings(self.whole_seeds), everyone, most, suggesting)

    @property
    def recommended(self) -> Run:
        design = self._design
        if not self.routes:
            return Run(design.first_seed, design.baseline)
        sharing = tuple(self.routes.get(d, design.everyone) for d in range(design.domains))
        return Run(design.first_seed, sharing, RECOMMENDED)

    def _is_whole(self, seed: int) -> bool:
        needed = self.needs(seed)
        is_known = bool(needed) and (bool(self.estimates) or not self._design.is_fast)
        return is_known and all(run in self._complete for run in needed)

    @cached_property
    def _branches(self) -> Standings:
        estimate = self.estimates.get("branches")
        return {frozenset(subset): [own] for subset, own in estimate.branches} if estimate else {}

    @cached_property
    def _suggested(self) -> list[Subset]:
        return self._likely(self._branches, WORTH_TRAINING)

    @cached_property
    def _upheld(self) -> list[Subset]:
        first = self._design.first_seed
        return (
            self._likely(self._standings([first]), WORTH_JOINING) if self._is_whole(first) else []
        )

    def _likely(self, standings: Standings, doubt: float) -> list[Subset]:
        everyone, most = self._design.everyone, self._design.config.max_models
        return groups_of(likely_routes(standings, everyone, most, doubt))

    def _standings(self, seeds: list[int]) -> Standings:
        """Of the subsets that all of these seeds have trained."""
        design = self._design
        trained = ({max(r.sharing, key=len) for r in self.needs(s) if r.sharing} for s in seeds)
        return {
            subset: [_standing(self._complete[design.run_on(subset, seed)]) for seed in seeds]
            for subset in set.intersection(*trained)
        }


def _standing(trial: Trial) -> ValidationScores:
    outcome, metric = trial.record.outcome, in_one_domain(objective_of(trial.proposal.config))
    assert outcome
    return ValidationScores(outcome.validation.by_domain[metric], outcome.influences)
