"""Launching a plan that was trained under other numerics.

Its trials cannot be compared with new ones. So it is left as it is: it either answers the launch,
or the launch goes to a new plan beside it.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sdsp.config.identity import NUMERICS_VERSION
from sdsp.data.dataset import DataSummary
from sdsp.data.loading import load_dataset
from sdsp.features.list_format import ListFormat
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord
from sdsp.plans.kind import kind_of
from sdsp.plans.resume_check import changes, new_record
from sdsp.spec.spec import Spec

_STAYS = (
    "The plan %r was trained by an earlier sdsp, whose numbers cannot be compared with new ones, "
    "so it stays as it is. "
)

log = logging.getLogger(__name__)


class ResolvedPlan(NamedTuple):
    """The plan that a launch goes to."""

    name: str
    spec: Spec
    is_complete: bool = False  # and outdated, so that nothing is trained


def resolve_plan(
    ledger: Ledger,
    name: str,
    kind: str,
    spec: Spec,
    covers: Callable[[PlanRecord], bool] = lambda plan: True,
) -> ResolvedPlan:
    """`covers` says whether a stored plan has what the launch asks for beyond its spec."""
    earlier = next((plan for plan in _outdated(ledger, kind) if plan.name == name), None)
    if not earlier:
        return ResolvedPlan(name, spec)
    is_same = _is_same(earlier, spec, _former_data(spec))
    if is_same and covers(earlier) and _is_complete(ledger, earlier, spec):
        return ResolvedPlan(name, spec, is_complete=True)
    successor = f"{name[:60]}-v{NUMERICS_VERSION}"
    continued = is_same and kind_of(earlier).continuation(spec, ledger.trials(name))
    spec, how = continued or (spec, "trains all that it needs")
    log.warning(_STAYS + "This launch goes to the new plan %r, which %s.", name, successor, how)
    return ResolvedPlan(successor, spec)


def complete_equivalent(ledger: Ledger, kind: str, spec: Spec) -> PlanRecord | None:
    """For plans whose names depend on the numerics, and which so are found by their settings."""
    if plans := _outdated(ledger, kind):
        data = _former_data(spec)
        for plan in (own for own in reversed(plans) if _is_same(own, spec, data)):
            if _is_complete(ledger, plan, spec):
                return plan
            log.warning(_STAYS + "This training starts over in a new plan.", plan.name)
    return None


def _outdated(ledger: Ledger, kind: str) -> list[PlanRecord]:
    return [plan for plan in ledger.plans() if plan.kind == kind and plan.is_outdated]


def _former_data(spec: Spec) -> DataSummary:
    """Read as it was then: with copies apart, lists as written, and no split by time unasked."""
    given = spec.given | {"data.allow_copies": True}
    if given["data.source"] == "table":
        lists = spec.given.get("data.multi_valued", {}).items()
        given["data.multi_valued"] = {
            name: ListFormat(own, padding="", weighted=False, latest="first")
            if isinstance(own, str)
            else own
            for name, own in lists
        }
        given.setdefault("data.split", "random")
    return load_dataset(Spec(given, {}).settings()).summary


def _is_same(earlier: PlanRecord, spec: Spec, data: DataSummary) -> bool:
    """Whether the release that wrote the plan would have taken this spec for it."""
    former = kind_of(earlier).former_spec(spec, data.domains)
    now = replace(new_record(earlier.name, earlier.kind, former, data), numerics=earlier.numerics)
    return not any(changes(earlier, now))


def _is_complete(ledger: Ledger, plan: PlanRecord, spec: Spec) -> bool:
    """If it is, the user is told why nothing trains."""
    kind, trials = kind_of(plan), ledger.trials(plan.name)
    trial = kind.model_trial(trials)
    lacks_model = kind.model_priority and not (trial and ledger.has_model(trial.proposal.trial))
    if lacks_model or not kind.satisfies(spec, trials):
        return False
    log.warning(
        "The plan %r is complete, so nothing is trained. An earlier sdsp trained it; to train with "
        "this one, use another --out.",
        plan.name,
    )
    return True
