"""A plan's result and its layout, whatever its kind."""

from typing import Any

from sdsp.ledger.ledger import Ledger
from sdsp.plans.kind import kind_of
from sdsp.plans.layout import Layout
from sdsp.plans.result import PlanResult


def read_result(ledger: Ledger, plan: str | None, trained_now: int = 0) -> PlanResult:
    record = ledger.plan(plan)
    return kind_of(record).result_class().read(ledger, record.name, trained_now)


def layout_of(result: PlanResult) -> Layout[Any]:
    return kind_of(result.plan).layout_class()(result)


def figures_of(result: PlanResult) -> dict[str, bytes]:
    return layout_of(result).figures()
