"""`status`: what a folder holds, also while a sweep is running in it."""

from pathlib import Path

from sdsp.analysis.result import Result
from sdsp.sweep.ledger import Ledger


def status(folder: str | Path, *, plan: str | None = None) -> Result:
    """The results so far of `plan`, or of the plan launched last."""
    return Result.read(Ledger(folder), plan)
