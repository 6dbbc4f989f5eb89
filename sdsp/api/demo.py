"""`demo`: the whole product on made-up data."""

from pathlib import Path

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
    overrides = as_mapping(overrides)  # used twice, and an iterator would run dry
    search = sweep("demo", overrides, out=out, plan=plan, progress=progress)
    measured = oracle("demo", overrides, out=out, winner_of=search, progress=progress)
    return write_report([measured, search])
