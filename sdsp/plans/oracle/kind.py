"""The kind `oracle`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from sdsp.config import Settings
from sdsp.config.trial import TrialConfig
from sdsp.ledger.records import FINAL, Trial
from sdsp.plans.kind import Kind, TrialName
from sdsp.plans.layout import Layout
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.runs import LEARNED, RECOMMENDED, SUBSET, Run, role_of
from sdsp.plans.result import PlanResult
from sdsp.spec.spec import Spec

_MOST_DOMAIN_COLUMNS = 20


class Oracle(Kind, name="oracle"):
    model_priority = 1
    fixed_keys = ("oracle.kind", "oracle.folds")
    sorted_by = "subset"

    @cached_property
    def design(self) -> Design:
        return Design.of(self.plan.settings, len(self.plan.data.domains))

    def result_class(self) -> type[PlanResult]:
        from sdsp.plans.oracle.estimated_result import EstimatedResult
        from sdsp.plans.oracle.result import OracleResult

        return EstimatedResult if self.design.is_estimated else OracleResult

    def layout_class(self) -> type[Layout[Any]]:
        from sdsp.plans.oracle.layout import OracleLayout

        return OracleLayout

    def runs(self, trials: list[Trial]) -> dict[Run, Trial]:
        return {Run.of(trial.proposal, self.plan.data.domains): trial for trial in trials}

    def name_of(self, trial: Trial) -> TrialName:
        domains = self.plan.data.domains
        run = Run.of(trial.proposal, domains)
        return TrialName(run.name(domains), run.tags(domains))

    def columns(self, domain_keys: list[str]) -> list[str]:
        rows = "judged" if self.design.config.folds else "test"
        scores = [f"metrics.{rows}_{self.plan.task.main_metric}.{key}" for key in domain_keys]
        return ["tags.subset", "tags.kind", "tags.seed", *scores[:_MOST_DOMAIN_COLUMNS]]

    def model_trial(self, trials: list[Trial]) -> Trial | None:
        if not self.plan.recommended:
            return as_specified(trials)
        complete = (trial for trial in trials if trial.record.outcome)
        return next((own for own in complete if own.proposal.trial == self.plan.recommended), None)

    def has_selection_figure(self, trial: Trial) -> bool:
        return trial.proposal.config.method.chooses

    def satisfies(self, spec: Spec, trials: list[Trial]) -> bool:
        from sdsp.plans.oracle.next_runs import NextRuns

        runs = self.runs(trials)
        ended = {run for run, trial in runs.items() if trial.record.state in FINAL}
        wanted = NextRuns(self.plan, self.design, runs).wanted
        former: Settings = {"oracle.subsets": self.design.config.subsets, "oracle.estimators": []}
        asked = replace(spec, given=former | spec.given)  # their defaults ask for nothing more
        measuring = {run for run in wanted if run.role != RECOMMENDED}
        return ended >= measuring and not self._asks_for_more(asked)

    def former_spec(self, spec: Spec, domains: list[str]) -> Spec:
        former = super().former_spec(spec, domains)
        return plain_spec(replace(former, given={"oracle.folds": 0} | former.given))


def plain_spec(spec: Spec) -> Spec:
    """An oracle searches nothing, and lets a domain keep its own best point.

    Under folds it must be surely better: the luck of that choice would be most of a gain's noise.
    """
    rule = "auto" if spec.oracle.folds else "per_domain"
    return Spec(spec.given | {"training.checkpoint": rule}, space={})


def as_specified(trials: list[Trial]) -> Trial | None:
    """The first training on all domains with the spec's own selection method, once complete."""
    learned = [trial for trial in trials if role_of(trial.proposal) == LEARNED]
    subsets = (trial for trial in trials if role_of(trial.proposal) == SUBSET)
    whole = (t for t in subsets if _shares_everything(t.proposal.config))
    first = next(iter(learned or whole), None)
    is_served = first and first.record.state == "complete" and not first.proposal.config.fold
    return first if is_served else None


def _shares_everything(config: TrialConfig) -> bool:
    return config.training.domains is None and config.method.given_sets is None
