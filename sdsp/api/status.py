"""`status`: what a folder holds, also while a sweep or an oracle is running in it."""

from pathlib import Path

from sdsp.ledger.ledger import Ledger
from sdsp.plans.reading import read_result
from sdsp.plans.result import PlanResult


def status(folder: str | Path, *, plan: str | None = None) -> PlanResult:
    """The results so far of `plan`, or of the plan launched last."""
    return read_result(Ledger(folder), plan)
