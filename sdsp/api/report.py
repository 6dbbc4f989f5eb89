"""`report`: a folder's findings, tables and figures on one page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdsp.errors import InputError
from sdsp.files import is_url, write_atomically
from sdsp.ledger.ledger import Ledger
from sdsp.plans.kind import kind_of
from sdsp.plans.reading import figures_of, layout_of, read_result
from sdsp.plans.result import PlanResult
from sdsp.render.html import Section, html_page

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Report:
    path: Path
    results: dict[str, PlanResult]  # by plan, in the page's order

    @property
    def findings(self) -> list[str]:
        return [finding for result in self.results.values() for finding in result.findings]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        plans = {name: result.to_dict() for name, result in self.results.items()}
        return {"report": str(self.path), "findings": self.findings, "plans": plans}


def report(folder: str | Path, *, plan: str | None = None, out: str | Path | None = None) -> Report:
    """Write one HTML file that needs no other. Nothing is trained, and the data is not read.

    Args:
        folder: the `out` of a sweep, an oracle or a training.
        plan: one plan. By default all the folder's oracles and sweeps, the latest first.
        out: the file; by default `report.html` in the folder.
    """
    ledger = Ledger(folder)
    names = [] if plan else [p.name for p in reversed(ledger.plans()) if kind_of(p).in_report]
    names = names or [ledger.plan(plan).name]
    return write_report([read_result(ledger, name) for name in names], out)


def write_report(results: list[PlanResult], out: str | Path | None = None) -> Report:
    if out and is_url(out):
        raise InputError("The report is written on this machine, so --out takes a path.")
    path = Path(out).expanduser().absolute() if out else results[0].ledger.folder / REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML file, and {out} does not end in .html.")
    content = html_page(
        [Section(r.plan.name, layout_of(r).blocks(), figures_of(r)) for r in results]
    )
    try:
        write_atomically(path, content.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error
    return Report(path, {result.plan.name: result for result in results})
