"""A result in the terminal."""

from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from sdsp.analysis.result import Result
from sdsp.report.tables import (
    Table,
    distance_table,
    domain_table,
    headline,
    ranking_table,
    winner_line,
)
from sdsp.report.text import counts_line, printable, setting_value

_MOST_DOMAINS_IN_A_MATRIX = 8


def plain_console(stderr: bool = False) -> Console:
    """Reads no markup, so names with brackets or colons print as they are."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log has no edge to wrap at
    return console


def rich_table(table: Table) -> RichTable:
    rendered = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in table[0]:
        rendered.add_column(heading, overflow="fold")
    for row in table[1:]:
        rendered.add_row(*row)
    return rendered


def print_result(result: Result) -> None:
    console = plain_console()

    def say(text: str, style: str = "") -> None:
        console.print(printable(text), style=style, soft_wrap=True)

    if result.plan.kind != "train" or not result.winner:
        say(f"Plan {result.plan.name}: {counts_line(result.counts)}", "bold")
        console.print(rich_table(ranking_table(result, most=5)))
        for error, count in Counter(result.trials.error.dropna()).most_common(3):
            say(f"{count} failed: {error}", "red")
    if winner := result.winner:
        say(headline(result, winner), "bold")
        say(f"  {winner_line(winner)}")
        for key, value in winner.trial.proposal.params.items():
            say(f"  {key}={setting_value(value)}")
        console.print(rich_table(domain_table(winner)))
        if winner.distances and len(winner.domains) <= _MOST_DOMAINS_IN_A_MATRIX:
            console.print(rich_table(distance_table(winner)))
        for note in winner.notes:
            say(note, "yellow")
        say(f"Model: {result.model_folder}")
    if others := [plan.name for plan in result.ledger.plans() if plan.name != result.plan.name]:
        say(f"Other plans in this folder (pick one with --plan): {', '.join(others)}")
