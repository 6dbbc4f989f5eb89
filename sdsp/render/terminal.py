"""A result in the terminal."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable

from sdsp.cluster.health import ClusterHealth
from sdsp.drafting.draft import Draft
from sdsp.plans.oracle.layout import (
    choice_table,
    estimate_table,
    estimator_table,
    recommendation_table,
    transfer_table,
)
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.tables import table_of
from sdsp.plans.reading import AnyResult
from sdsp.plans.search.result import Result
from sdsp.plans.tables import (
    TextTable,
    domain_table,
    finalist_table,
    gate_table,
    headline,
    ranking_table,
    tables_at_a_glance,
    title_of,
    winner_line,
)
from sdsp.render.text import counts_line, printable, score, setting_value

_ROOM_TO_WRAP = 20
_MOST_DOMAINS_ACROSS, _MOST_ESTIMATES_ACROSS = 4, 10


def plain_console(stderr: bool = False) -> Console:
    """Reads no markup, so names with brackets or colons print as they are."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log has no edge to wrap at
    return console


def rich_table(table: TextTable) -> RichTable:
    """Only the last column wraps: a number split over two lines reads as another number."""
    rendered = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in table[0]:
        rendered.add_column(heading, no_wrap=heading != table[0][-1])
    for row in table[1:]:
        rendered.add_row(*row)
    return rendered


class _Printer:
    def __init__(self) -> None:
        self._console = plain_console()

    def say(self, text: str, style: str = "") -> None:
        self._console.print(printable(text), style=style, soft_wrap=True)

    def show(self, table: TextTable) -> None:
        # Too wide a table runs past the edge, since squeezing it would cut its numbers short.
        *widths, last = (max(map(cell_len, column)) + 2 for column in zip(*table, strict=True))
        rendered = rich_table(table)
        if sum(widths) + min(last, _ROOM_TO_WRAP) - 2 > self._console.width:
            rendered.width = sum(widths) + last - 2
        self._console.line()
        self._console.print(rendered, crop=False)
        self._console.line()

    def errors(self, result: AnyResult) -> None:
        for error, count in Counter(e.splitlines()[0] for e in result.errors).most_common(3):
            self.say(f"{count} failed: {error}", "red")

    def doubts(self, result: AnyResult) -> None:
        for doubt in result.doubts:
            self.say(doubt, "bold yellow")

    def findings(self, result: AnyResult) -> None:
        """Without the doubts, which come before all else."""
        for finding in result.findings[len(result.doubts) :]:
            self.say(f"- {finding}")
        for note in result.notes:
            self.say(note, "yellow")


def print_result(result: AnyResult) -> None:
    printer = _Printer()
    printer.doubts(result)
    if isinstance(result, OracleResult):
        _print_oracle(result, printer)
    elif isinstance(result, ExhibitResult):
        printer.say(f"Plan {result.plan.name}: {counts_line(result.counts)}", "bold")
        print_exhibits([result])
    else:
        _print_search(result, printer)
    if others := [plan.name for plan in result.ledger.plans() if plan.name != result.plan.name]:
        printer.say(f"Other plans in this folder (pick one with --plan): {', '.join(others)}")


def print_findings(results: Iterable[AnyResult]) -> None:
    """As the report leads with them, but its first plan last, where the eye lands."""
    printer = _Printer()
    for result in reversed(list(results)):
        printer.doubts(result)
        printer.say(f"{title_of(result)} (plan {result.plan.name})", "bold")
        printer.findings(result)
        printer.say("")


def print_exhibits(results: Iterable[ExhibitResult]) -> None:
    printer = _Printer()
    for result in results:
        printer.say(result.title, "bold")
        if table := table_of(result):
            printer.show(table)
        printer.errors(result)
        printer.findings(result)
        printer.say("")


def print_draft(draft: Draft) -> None:
    printer = _Printer()
    domains = [[printable(n), f"{r:,}", f"{p:.1%}"] for n, r, p in draft.domains.itertuples()]
    printer.show([["domain", "rows", "positive"], *domains])
    roles = sorted(draft.roles.items(), key=lambda named: named[1].kind == "left out")
    printer.show([["column", "role", ""], *([printable(n), r.kind, r.note] for n, r in roles)])
    for note in draft.notes:
        printer.say(note)


def print_top(items: pd.DataFrame) -> None:
    rows = ([*map(str, row[:-1]), score(row[-1])] for row in items.itertuples(index=False))
    _Printer().show([list(map(printable, row)) for row in [list(items), *rows]])


def print_health(health: ClusterHealth) -> None:
    printer = _Printer()
    table = [
        ["node", "CPUs", "GPUs", "memory", "Python", "Ray", "torch", "imports", "MLflow", "devices"]
    ]
    for row in health.rows:
        versions = (row.get(name) or "?" for name in ("python", "ray", "torch"))
        answers = (
            {"yes": "yes", "login": "login", None: "-"}.get(row.get(k), "NO")
            for k in ("imports", "tracking")
        )
        devices = ", ".join(
            f"{n} x {card}" for card, n in Counter(row.get("devices") or ()).items()
        )
        sizes = str(row["cpus"]), str(row["gpus"]), f"{row['memory_gib']:g} GiB"
        table.append([row["node"], *sizes, *versions, *answers, devices or "-"])
    printer.show(table)
    for note in health.notes:
        printer.say(note, "yellow")
    for problem in health.problems:
        printer.say(problem, "red")
    if not health.problems:
        printer.say("Nothing is wrong.", "bold")


def _print_search(result: Result, printer: _Printer) -> None:
    if result.plan.kind != "train" or not result.winner:
        printer.say(f"Plan {result.plan.name}: {counts_line(result.counts)}", "bold")
        printer.show(ranking_table(result, most=5))
        if result.final:
            printer.show(finalist_table(result))
        printer.errors(result)
    if winner := result.winner:
        printer.say(headline(result, winner), "bold")
        printer.say(f"  {winner_line(winner)}")
        for key, value in winner.trial.proposal.params.items():
            printer.say(f"  {key}={setting_value(value)}")
        printer.show(domain_table(winner))
        for table in tables_at_a_glance(winner):
            printer.show(table)
        printer.findings(result)
        printer.say(f"Model: {result.model_folder}")


def _print_oracle(result: OracleResult, printer: _Printer) -> None:
    printer.say(f"Plan {result.plan.name}: {counts_line(result.counts)}", "bold")
    printer.errors(result)
    if answer := result.answer:
        if len(answer.names) <= _MOST_DOMAINS_ACROSS:
            printer.show(transfer_table(answer, HEADLINE))
            if answer.gates is not None:
                printer.show(gate_table(answer.gates, answer.names))
        printer.show(choice_table(answer))
        if result.estimates and result.estimators.spearman.notna().any():
            printer.show(estimator_table(result.estimators))
    if (
        result.design.is_fast
        and result.estimates
        and len(result.transfer) <= _MOST_ESTIMATES_ACROSS
    ):
        printer.show(estimate_table(result.transfer, HEADLINE))
    if result.recommendation and result.evidence.agenda.routes:
        printer.show(recommendation_table(result.recommendation))
    printer.say(title_of(result), "bold")
    printer.findings(result)
