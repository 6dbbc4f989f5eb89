"""`winner_of`: the sweep whose winner's settings `train` and `oracle` can take."""

from pathlib import Path

from sdsp.data.dataset import Dataset
from sdsp.errors import InputError
from sdsp.ledger.ledger import Ledger
from sdsp.plans.search.result import Result

WinnerOf = str | Path | Result | None


def finished_sweep(source: WinnerOf, plan: str | None) -> Result | None:
    if source is None:
        if plan:
            raise InputError("--winner-plan names a sweep in the folder given as --winner-of.")
        return None
    if isinstance(source, Result):
        sweep = source
    elif isinstance(source, str | Path):
        ledger = Ledger(source)
        sweep = Result.read(ledger, ledger.plan(plan, kind="search").name)
    else:
        raise InputError(f"winner_of takes a sweep or its folder, not {source!r}.")
    if sweep.counts["running"] or sweep.counts["interrupted"] or not sweep.winner:
        folder = sweep.ledger.name
        raise InputError(f"The sweep in {folder} has no final winner. Finish it first.")
    return sweep


def check_same_data(sweep: Result | None, data: Dataset) -> None:
    if sweep and sweep.plan.data.fingerprint != data.fingerprint:
        raise InputError(
            f"The sweep in {sweep.ledger.name} ran on other data, or another split of it, so its "
            "winner may have been chosen on these test rows. Give the same data keys as it had, or "
            "else the winner's settings as overrides."
        )
