"""Entering a plan in the ledger, or checking that a launch continues the one already there."""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python

from sdsp.config.identity import NUMERICS_VERSION, with_former_defaults
from sdsp.data.dataset import DataSummary
from sdsp.errors import InputError
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord
from sdsp.plans.kind import kind_of
from sdsp.plugins import BACKBONE_HASH, METHOD_HASH
from sdsp.spec.keys import TRIAL_SECTIONS, extras_turned_off
from sdsp.spec.spec import Spec


def register_plan(
    ledger: Ledger, name: str, kind: str, spec: Spec, data: DataSummary, **more: Any
) -> PlanRecord:
    """`more` are further fields of the record."""
    plan = replace(plan_record(ledger, name, kind, spec, data), **more)
    ledger.write_plan(plan)
    ledger.storage.flush()  # MLflow is about to know the plan by its id
    return plan


def plan_record(ledger: Ledger, name: str, kind: str, spec: Spec, data: DataSummary) -> PlanRecord:
    """Refuses a name that the folder has for another plan."""
    plan = new_record(name, kind, spec, data)
    if earlier := next((other for other in ledger.plans() if other.name == name), None):
        if found := list(changes(earlier, plan)):
            raise InputError(
                f"This is not the plan {name!r} that {ledger.name} holds: {'; '.join(found)}. "
                "Undo the change to continue it. Otherwise use another --out, or add --plan "
                "NEW_NAME to work in the same folder and reuse any identical complete trial."
            )
        plan = replace(
            plan, id=earlier.id, created=earlier.created, recommended=earlier.recommended
        )
    return plan


def new_record(name: str, kind: str, spec: Spec, data: DataSummary) -> PlanRecord:
    settings: dict[str, Any] = {}
    hashes: defaultdict[str, set[str]] = defaultdict(set)
    for branch in spec.branches():
        settings |= spec.settings(branch)
        for key, plugin in spec.unchecked_config(branch).plugins().items():
            hashes[key].add(plugin.hash)
    settings |= spec.given | {key: " ".join(sorted(each)) for key, each in hashes.items()}
    settings.pop("data.url", None)  # it can hold a password, and the fingerprint names the data
    now = time.time()
    return PlanRecord(
        name, uuid.uuid4().hex, kind, settings, spec.space, data, NUMERICS_VERSION, now, now
    )


def changes(earlier: PlanRecord, now: PlanRecord) -> Iterator[str]:
    """How many trials run, and where, may change between launches. What they compute may not."""
    if earlier.kind != now.kind:
        yield f"its kind was {earlier.kind} and is now {now.kind}"
    if earlier.data.fingerprint != now.data.fingerprint:
        yield f"the data changed ({', '.join(_data_keys(earlier, now)) or 'the files differ'})"
    if earlier.numerics != now.numerics:
        yield "it was trained by a version of sdsp whose numbers are not comparable"
    before, after = _definition(earlier), _definition(now)
    if before["training.grading"] and earlier.data.ratings != now.data.ratings:
        yield "the ratings changed"
    # A key that only one side has follows from a changed backbone or method, which is named.
    for key in before:
        if key in after and before[key] != after[key]:
            name = f"search.space.{key}" if key in earlier.space or key in now.space else key
            edited = " (a plug-in was edited)" * (key in (BACKBONE_HASH, METHOD_HASH))
            yield f"{name} was {before[key]} and is now {after[key]}{edited}"


def _data_keys(earlier: PlanRecord, now: PlanRecord) -> list[str]:
    # The earlier settings have been through JSON.
    values = to_jsonable_python(now.settings)
    return [k for k, v in values.items() if k.startswith("data.") and earlier.settings.get(k) != v]


def _definition(plan: PlanRecord) -> dict[str, Any]:
    plain = {key: value for key, value in plan.settings.items() if key.startswith(TRIAL_SECTIONS)}
    if plain.get("model.experts", 0) is None:
        plain["model.experts"] = len(plan.data.domains)
    plain |= {key: plan.settings.get(key) or 0 for key in kind_of(plan).fixed_keys}
    return with_former_defaults(extras_turned_off() | plain) | plan.space
