"""From an oracle's trials to its answers, each of which is None until it can be given."""

from dataclasses import replace
from functools import cached_property
from typing import Self

from sdsp.ledger.ledger import Ledger
from sdsp.plans.influences import Influences
from sdsp.plans.oracle.clusters import Clusters
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.estimators import (
    swap_estimate,
)
from sdsp.plans.oracle.kind import Oracle
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.on_folds import OnFolds
from sdsp.plans.oracle.on_test_rows import OnTestRows
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.runs import FINAL_TEST, Run
from sdsp.plans.oracle.sharing import SharingGains
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.reading import read_result
from sdsp.plans.result import PlanResult
from sdsp.training.results import Estimate


class Analysis(PlanResult):
    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        """Without the trials of seeds or subsets that only an earlier launch asked for."""
        whole = super().read(ledger, plan, trained_now)
        runs = Oracle(whole.plan).runs(whole.records)
        needed = set(NextRuns(whole.plan, whole.design, runs).wanted)
        needed |= {run for run, own in runs.items() if own.proposal.trial == whole.plan.recommended}
        needed.add(Run(whole.design.first_seed, whole.design.baseline, FINAL_TEST))
        return replace(whole, records=[trial for run, trial in runs.items() if run in needed])

    def refreshed(self) -> PlanResult:
        """From scratch, since its records are not all of the ledger's."""
        return read_result(self.ledger, self.plan.name)

    @cached_property
    def design(self) -> Design:
        return Oracle(self.plan).design

    @cached_property
    def next_runs(self) -> NextRuns:
        """A run whose test scores are not stored counts as missing."""
        runs, judged = Oracle(self.plan).runs(self.records), self.design.judged_on_test
        usable = {
            run: trial
            for run, trial in runs.items()
            if run.purpose != judged
            or not trial.record.outcome
            or self.ledger.has_logits(trial.proposal.trial)
        }
        return NextRuns(self.plan, self.design, usable)

    @cached_property
    def contrasts(self) -> Contrasts:
        """Those that give the gains."""
        return self._contrasts_over(self.next_runs.whole_seeds)

    def _contrasts_over(self, seeds: list[int]) -> Contrasts:
        if self.design.config.folds:
            return OnFolds(self.plan, self.design, self.next_runs.complete, seeds)
        return OnTestRows(self.plan, self.design, self.next_runs.complete, seeds, self._influences)

    @cached_property
    def _influences(self) -> Influences:
        return Influences(self.ledger, self.plan)

    @cached_property
    def _on_test(self) -> Contrasts:
        """Over the seeds that have every run of the recommendation on the data's own split."""
        design, runs = self.design, self.next_runs
        trials = {
            run._replace(purpose=""): trial
            for run, trial in runs.complete.items()
            if run.purpose == design.judged_on_test
        }
        needed = [design.baseline, *(design.sharing(d, own) for d, own in runs.routes.items())]
        wanted = runs.whole_seeds if runs.routes or not design.config.folds else design.seeds[:1]
        seeds = [seed for seed in wanted if all(Run(seed, own) in trials for own in needed)]
        return OnTestRows(self.plan, design, trials, seeds, self._influences)

    @cached_property
    def tables(self) -> OracleTables | None:
        return OracleTables(self.contrasts) if self.contrasts.seeds else None

    @cached_property
    def sharing_gains(self) -> SharingGains | None:
        has_alone = frozenset({0}) in self.design.candidates(0)
        if not (self.contrasts.seeds and has_alone):
            return None
        return SharingGains(self._contrasts_over(self.next_runs.all_seeds))

    @cached_property
    def grouping(self) -> Clusters | None:
        decision = self.next_runs.decision
        return (
            Clusters(self.contrasts, decision.clusters) if decision and decision.clusters else None
        )

    @cached_property
    def recommendation(self) -> Recommendation | None:
        is_known = self.contrasts.seeds and self.design.recommends and self._on_test.seeds
        return Recommendation(self._on_test, self.next_runs.routes) if is_known else None

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        design, runs = self.design, self.next_runs
        stored = {run.role: trial.record.outcome for run, trial in runs.complete.items()}
        found = {name: own.estimate for name, own in stored.items() if own and own.estimate}
        names = design.config.estimators or ["swaps"] * design.is_estimated
        is_asked = design.is_estimated or design.domains > 2
        swaps = is_asked and runs.decision and swap_estimate(runs.decision, self.contrasts)
        return dict.fromkeys(names, swaps) if swaps else found
