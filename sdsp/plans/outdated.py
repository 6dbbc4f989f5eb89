"""Launching a plan that was trained under other numerics.

Its trials cannot be compared with new ones. So it is left as it is: it either answers the launch,
or the launch goes to a new plan beside it.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from sdsp.config import Settings, section
from sdsp.data.dataset import DataSummary
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.migrations import spelled_out
from sdsp.ledger.records import FINAL, NUMERICS_VERSION, PlanKind, PlanRecord, Trial
from sdsp.plans.model_trial import model_trial
from sdsp.plans.oracle.design import Design, Run
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.paper.plan import key_of, lookup_in, still_to_train
from sdsp.plans.paper.variants import Variant
from sdsp.plans.resume_check import changes, new_record
from sdsp.plans.search.finalists import finalists, searched, winner_of
from sdsp.spec.space import Range
from sdsp.spec.spec import Spec

_FORMER_DEFAULTS: Settings = {
    "training.objective": "auc",
    "training.checkpoint": "overall",
    "training.max_epochs": 40,
}
_AMOUNTS = {"oracle.seeds", "reproduce.seeds"}  # fewer ask for nothing new
_LIMITS = {"oracle.budget", "reproduce.budget"}
_STAYS = (
    "The plan %r was trained by an earlier sdsp, whose numbers cannot be compared with new ones, "
    "so it stays as it is. "
)

log = logging.getLogger(__name__)


class Course(NamedTuple):
    """What a launch is to do."""

    name: str
    spec: Spec
    stored: PlanRecord | None = None  # which answers it, so that nothing is trained


def course_of(
    ledger: Ledger, name: str, kind: PlanKind, spec: Spec, arms: Sequence[Variant] = ()
) -> Course:
    """`arms` are what a figure is to compare."""
    earlier = next((own for own in ledger.plans() if own.name == name), None)
    if not (earlier and earlier.is_outdated and earlier.kind == kind):
        return Course(name, spec)
    trials, is_same = ledger.trials(name), _is_same(earlier, spec, _former_data(spec))
    has_models = {arm.model for arm in arms} <= {arm.model for arm in earlier.arms}
    if is_same and has_models and _is_done(ledger, earlier, trials, spec):
        return Course(name, spec, _announced(earlier))
    successor, how = f"{name[:60]}-v{NUMERICS_VERSION}", "trains all that it needs"
    if is_same and kind == "search" and (winner := winner_of(earlier, trials)):
        spec = _rest_of_search(spec, trials, winner)
        how = f"runs the other {spec.search.trials} trials, beginning at the winner so far"
    log.warning(_STAYS + "This launch goes to the new plan %r, which %s.", name, successor, how)
    return Course(successor, spec)


def stored_training(ledger: Ledger, spec: Spec) -> PlanRecord | None:
    """A training's plan is named after its numerics too, so this goes by what it computed."""
    if plans := [own for own in ledger.plans() if own.kind == "train" and own.is_outdated]:
        data = _former_data(spec)
        for plan in (own for own in reversed(plans) if _is_same(own, spec, data)):
            if _has_model(ledger, plan, ledger.trials(plan.name)):
                return _announced(plan)
            log.warning(_STAYS + "This training starts over in a new plan.", plan.name)
    return None


def _announced(plan: PlanRecord) -> PlanRecord:
    log.warning(
        "The plan %r is complete, so nothing is trained. An earlier sdsp trained it; to train with "
        "this one, use another --out.",
        plan.name,
    )
    return plan


def _former_data(spec: Spec) -> DataSummary:
    """Split as it was before copies of a row were kept together."""
    return load_dataset(Spec(spec.given | {"data.allow_copies": True}, {}).settings()).summary


def _is_same(earlier: PlanRecord, spec: Spec, data: DataSummary) -> bool:
    """Whether the release that wrote the plan would have taken this spec for it."""
    exact = {"training.exact": earlier.kind != "train" and _was_exact(earlier)}
    former = replace(spec, given=_FORMER_DEFAULTS | exact | spec.given)
    if earlier.kind == "oracle":
        former = Spec(former.given | {"training.checkpoint": "per_domain"}, space={})
    if earlier.kind == "train":
        former = Spec(former.given | former.trial_config(data.domains), space={})
    now = replace(new_record(earlier.name, earlier.kind, former, data), numerics=earlier.numerics)
    return not any(changes(earlier, now))


def _was_exact(plan: PlanRecord) -> bool:
    return bool(spelled_out(plan.settings)["training.exact"])


def _is_done(ledger: Ledger, plan: PlanRecord, trials: list[Trial], spec: Spec) -> bool:
    if plan.kind == "search":
        return _search_is_done(plan, trials, spec) and _has_model(ledger, plan, trials)
    if _asks_for_more(plan, spec):
        return False
    if plan.kind == "reproduce":
        known = {key_of(trial.proposal.config): trial for trial in trials}
        return not still_to_train(plan.arms, lookup_in(known))
    runs = {Run.of(trial.proposal.config, plan.data.domains): trial for trial in trials}
    agenda = NextRuns(Design.of(plan.settings, len(plan.data.domains)), runs)
    have_ended = (run in runs and runs[run].record.state in FINAL for run in agenda.wanted())
    return all(have_ended) and _has_model(ledger, plan, trials)


def _has_model(ledger: Ledger, plan: PlanRecord, trials: list[Trial]) -> bool:
    kept = model_trial(plan, trials)
    return bool(kept and ledger.has_model(kept.proposal.trial))


def _asks_for_more(plan: PlanRecord, spec: Spec) -> bool:
    """Going by the keys of its own section, such as oracle.seeds."""
    asked = to_jsonable_python(section(spec.settings(), plan.kind))
    return any(
        value > plan.settings[key] if key in _AMOUNTS else value != plan.settings[key]
        for name, value in asked.items()
        if (key := f"{plan.kind}.{name}") in plan.settings.keys() - _LIMITS
    )


def _ended(trials: list[Trial]) -> int:
    return sum(trial.record.state in FINAL for trial in searched(trials))


def _search_is_done(plan: PlanRecord, trials: list[Trial], spec: Spec) -> bool:
    if not all(finalist.is_done for finalist in finalists(plan, trials)):
        return False
    if (ended := _ended(trials)) >= spec.search.trials:
        return True
    if any(isinstance(own, Range) and isinstance(own.low, float) for own in spec.space.values()):
        return False
    configs = set()
    for point in spec.points(ended + 1):  # is the space used up?
        configs.add(key_of(spec.trial_config(plan.data.domains, point)))
        if len(configs) > ended:
            return False
    return True


def _rest_of_search(spec: Spec, trials: list[Trial], winner: Trial) -> Spec:
    """A search begins at its plain values. Another seed keeps it from the draws that were tried."""
    rest = {
        "search.trials": max(spec.search.trials - _ended(trials), 1),
        "search.seed": (spec.search.seed + 1) % 2**32,
    }
    return replace(spec, given=spec.given | winner.proposal.params | rest)
