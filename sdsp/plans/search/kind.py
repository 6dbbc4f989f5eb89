"""The kinds `search` and `train`."""

from dataclasses import replace
from typing import Any

from sdsp.ledger.records import FINAL, Trial
from sdsp.plans.kind import Kind, TrialName
from sdsp.plans.layout import Layout
from sdsp.plans.result import PlanResult
from sdsp.plans.search.finalists import finalists, searched, winner_of
from sdsp.spec.space import Range
from sdsp.spec.spec import Spec


class Search(Kind, name="search"):
    model_priority = 3
    has_cheap_summary = True

    def result_class(self) -> type[PlanResult]:
        from sdsp.plans.search.result import Result

        return Result

    def layout_class(self) -> type[Layout[Any]]:
        from sdsp.plans.search.layout import SearchLayout

        return SearchLayout

    def name_of(self, trial: Trial) -> TrialName:
        if (finalist := trial.proposal.repeats) is None:
            return TrialName(f"trial-{trial.number:03}", {})
        return TrialName(f"trial-{finalist:03}, seed {trial.proposal.config.training.seed}", {})

    def columns(self, domain_keys: list[str]) -> list[str]:
        objective = f"metrics.best_validation_{self.plan.objective.name}"
        settings = (f"params.{key}" for key in self.plan.space)
        return [objective, "metrics.best_epoch", *settings, "tags.state"]

    def model_trial(self, trials: list[Trial]) -> Trial | None:
        return winner_of(self.plan, trials)

    def has_selection_figure(self, trial: Trial) -> bool:
        return True

    def satisfies(self, spec: Spec, trials: list[Trial]) -> bool:
        if not all(finalist.is_done for finalist in finalists(self.plan, trials)):
            return False
        ended = _ended(trials)
        return ended >= spec.search.trials or _has_at_most(ended, spec, self.plan.data.domains)

    def continuation(self, spec: Spec, trials: list[Trial]) -> tuple[Spec, str] | None:
        """A search begins at its plain values. Another seed keeps it from the earlier draws."""
        if not (winner := self.model_trial(trials)):
            return None
        left = max(spec.search.trials - _ended(trials), 1)
        rest = {"search.trials": left, "search.seed": (spec.search.seed + 1) % 2**32}
        return (
            replace(spec, given=spec.given | winner.proposal.params | rest),
            f"runs the other {left} trials, beginning at the winner so far",
        )


class Training(Search, name="train"):
    model_priority = 2
    in_report = False

    def result_class(self) -> type[PlanResult]:
        from sdsp.plans.search.result import TrainingResult

        return TrainingResult

    def layout_class(self) -> type[Layout[Any]]:
        from sdsp.plans.search.layout import TrainingLayout

        return TrainingLayout

    def satisfies(self, spec: Spec, trials: list[Trial]) -> bool:
        return bool(self.model_trial(trials))

    def former_spec(self, spec: Spec, domains: list[str]) -> Spec:
        former = super().former_spec(Spec({"training.exact": False} | spec.given, {}), domains)
        return Spec({**former.given, **former.trial_config(domains)}, space={})


def _ended(trials: list[Trial]) -> int:
    return sum(trial.record.state in FINAL for trial in searched(trials))


def _has_at_most(count: int, spec: Spec, domains: list[str]) -> bool:
    """Whether the space holds no more distinct configs than that."""
    if any(isinstance(own, Range) and isinstance(own.low, float) for own in spec.space.values()):
        return False
    configs = set()
    for point in spec.points(count + 1):
        configs.add(spec.trial_config(domains, point))
        if len(configs) > count:
            return False
    return True
