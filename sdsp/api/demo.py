"""`demo`: the whole product on made-up data."""

from pathlib import Path

from sdsp.analysis.result import Result
from sdsp.api.oracle import oracle
from sdsp.api.report import Report, write_report
from sdsp.api.sweep import sweep
from sdsp.spec.loading import Overrides, as_mapping


def demo(
    overrides: Overrides = (),
    *,
    out: str | Path = "runs/demo",
    plan: str = "sweep",
    progress: bool = True,
) -> Report:
    """A small sweep, an oracle with its winner's settings, and the report of both."""
    overrides = as_mapping(overrides)
    search = sweep("demo", overrides, out=out, plan=plan, progress=progress)
    assert search.winner
    # Named after the winner, since a longer search may find another.
    kind = overrides.get("oracle.kind", "data")
    name = f"oracle-{kind}-{search.winner.trial.proposal.trial[:6]}"
    measured = oracle("demo", overrides, out=out, plan=name, winner_of=search, progress=progress)
    return write_report([measured, Result.read(search.ledger, plan, search.trained_now)])
