"""What an oracle needs next, and what it recommends, as far as its trials so far tell.

It works in rounds: the design, the clusters that this finds, further seeds for what is still open,
and the recommendation's test. Each round follows from those before it, so a resumed oracle asks for
the same trainings.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from sdsp.ledger.records import FINAL, PlanRecord, Trial
from sdsp.plans.oracle.design import MOST_TRAININGS, Design
from sdsp.plans.oracle.on_folds import OnFolds
from sdsp.plans.oracle.runs import RECOMMENDED, Run, Sharing
from sdsp.plans.oracle.sharing import SharingGains
from sdsp.selection.decision import Decision, alone
from sdsp.selection.routes import Routes, Subset, groups_of
from sdsp.training.results import Outcome, ValidationScores


class Round(NamedTuple):
    purpose: str  # for people
    runs: list[Run]


class NextRuns:
    def __init__(self, plan: PlanRecord, design: Design, trials: Mapping[Run, Trial]) -> None:
        self._plan, self._design, self._trials = plan, design, trials
        self.complete = {run: trial for run, trial in trials.items() if trial.record.outcome}

    def needs(self, seed: int) -> list[Run]:
        """One seed's part of the design."""
        learned = self.complete.get(Run(seed, None))
        return self._design.runs(seed) + (self._design.follow_ups(learned) if learned else [])

    @cached_property
    def whole_seeds(self) -> list[int]:
        return [
            s for s in self._design.seeds if all(map(self.complete.__contains__, self.needs(s)))
        ]

    @cached_property
    def rounds(self) -> list[Round]:
        """Up to the first that has not ended."""
        found: list[Round] = []
        for own in self._every_round(found):
            if runs := list(dict.fromkeys(own.runs)):
                found.append(own._replace(runs=runs))
            if not (all(map(self._has_ended, runs)) and self.whole_seeds):
                break
        return found

    @cached_property
    def wanted(self) -> list[Run]:
        return _runs_of(self.rounds)

    @cached_property
    def all_seeds(self) -> list[int]:
        """The whole ones, and then the further ones, which only some trainings get."""
        return self._seeds_of(self.wanted)

    @cached_property
    def decision(self) -> Decision | None:
        """For a data oracle, from its first whole seed on."""
        return self._decision(self.wanted) if self.whole_seeds and self._design.recommends else None

    @cached_property
    def routes(self) -> Routes:
        return self._routes(self.wanted)

    @property
    def served(self) -> Run:
        """The training whose model the oracle scores with."""
        return self._last_runs(self.routes)[0]

    def _every_round(self, so_far: list[Round]) -> Iterator[Round]:
        design = self._design
        # Seed by seed, so that an unfinished oracle already has whole seeds to show.
        runs = [run for seed in design.seeds for run in self.needs(seed)]
        yield Round("for the design", runs if design.has_alone else self._as_stored(runs))
        if design.recommends and design.has_alone:
            proposals = self._decision(runs).proposals
            tests = [design.run_on(own, seed) for seed in design.seeds for own in proposals]
            yield Round("to test the groups that the lone models suggest", tests)
        most, seeds = design.config.max_seeds or 0, design.config.seeds
        while seeds < most:
            seeds = min(seeds + design.config.folds, most)
            further = self._further(_runs_of(so_far), design.first_seeds(seeds))
            if not further or len(_runs_of(so_far) + further) > (
                design.config.budget or MOST_TRAININGS
            ):
                break
            yield Round("for what is undecided and could still be settled", further)
        last = self._last_runs(self._routes(_runs_of(so_far)))
        yield Round(
            "for the recommended model", last if design.recommends or design.config.folds else []
        )

    def _as_stored(self, runs: list[Run]) -> list[Run]:
        """An earlier release ran estimators as trials, and chose its fast mode's runs from them."""
        design = self._design
        stored = [run for run in self._trials if run.seed in design.seeds]
        if design.is_estimated:
            return [runs[0], *(run for run in stored if run.purpose != RECOMMENDED)]
        return runs + [run for run in stored if run.role in design.config.estimators]

    def _further(self, so_far: list[Run], seeds: list[int]) -> list[Run]:
        design, had = self._design, set(so_far)
        undecided = self._sharing(so_far).worth_more_seeds
        sharings = [design.sharing(d, frozenset({d})) for d in undecided]
        unproven = self._decision(so_far).unproven if design.recommends else []
        sharings += [design.sharing(min(subset), subset) for subset in unproven]
        each = [design.baseline, *sharings] if sharings else []
        return [Run(s, own) for s in seeds for own in dict.fromkeys(each) if Run(s, own) not in had]

    def _sharing(self, runs: list[Run]) -> SharingGains:
        """Only under folds may it steer anything: without them it is on test rows."""
        trials = {run: self.complete[run] for run in runs if run in self.complete}
        return SharingGains(OnFolds(self._plan, self._design, trials, self._seeds_of(runs)))

    def _last_runs(self, routes: Routes) -> list[Run]:
        """The served model, and under folds the trainings that judge it on test rows."""
        design, first = self._design, self._design.first_seed
        purpose = design.judged_on_test
        if not routes:
            as_specified = design.learns and not design.recommends
            return [Run(first, None if as_specified else design.baseline, purpose)]
        sharing = tuple(routes.get(d, design.everyone) for d in range(design.domains))
        groups = [design.baseline, *(design.sharing(min(own), own) for own in groups_of(routes))]
        judging = [Run(seed, own, purpose) for seed in design.seeds for own in groups if purpose]
        return [Run(first, sharing, RECOMMENDED), *judging]

    def _routes(self, runs: list[Run]) -> Routes:
        everyone = self._design.everyone
        # An outdated oracle trains no more, so it keeps to the model that it has.
        for run, trial in self.complete.items() if self._plan.is_outdated else ():
            if run.sharing and trial.proposal.trial == self._plan.recommended:
                return {d: own for d, own in enumerate(run.sharing) if own != everyone}
        return self._decision(runs).routes if self.whole_seeds and self._design.recommends else {}

    def _decision(self, runs: list[Run]) -> Decision:
        """From the subsets that every whole seed has trained."""
        design, seeds = self._design, self._seeds_of(runs)
        known = {run: self.complete[run].record.outcome for run in runs if run in self.complete}

        def outcomes(sharing: Sharing) -> list[Outcome]:
            each = takewhile(bool, (known.get(Run(seed, sharing)) for seed in seeds))
            return [own for own in each if own]

        sharings = dict.fromkeys(run.sharing for run in known if not run.purpose)
        found: dict[Subset, list[Outcome]] = {
            max(sharing, key=len): own
            for sharing in filter(None, sharings)
            if len(own := outcomes(sharing)) >= len(self.whole_seeds)
        }
        scores = {subset: list(map(self._choice_scores, own)) for subset, own in found.items()}
        swaps = {
            min(subset): [
                own.swaps for own in found.get(subset, [])[: len(self.whole_seeds)] if own.swaps
            ]
            for subset in alone(design.everyone)
        }
        rows = self._plan.data.rows["train"]
        harmed = self._sharing(runs).harmed if design.config.folds else frozenset()
        return Decision(design.everyone, scores, swaps, rows, design.config.max_models, harmed)

    def _choice_scores(self, outcome: Outcome) -> ValidationScores:
        metric = self._plan.objective.in_one_domain
        if outcome.fold:
            return outcome.fold.judged[metric]
        return ValidationScores(outcome.validation.by_domain[metric], outcome.influences)

    def _seeds_of(self, runs: list[Run]) -> list[int]:
        planned = self._design.seeds
        further = dict.fromkeys(run.seed for run in runs if run.seed not in planned)
        return self.whole_seeds + list(further)

    def _has_ended(self, run: Run) -> bool:
        return run in self._trials and self._trials[run].record.state in (*FINAL, "failed")


def _runs_of(rounds: list[Round]) -> list[Run]:
    return list(dict.fromkeys(run for own in rounds for run in own.runs))
