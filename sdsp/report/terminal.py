"""A result in the terminal."""

from collections import Counter

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable

from sdsp.analysis.result import Result
from sdsp.report.tables import (
    Table,
    distance_table,
    distances_fit_at_a_glance,
    domain_table,
    headline,
    ranking_table,
    winner_line,
)
from sdsp.report.text import counts_line, printable, setting_value

_ROOM_TO_WRAP = 20


def plain_console(stderr: bool = False) -> Console:
    """Reads no markup, so names with brackets or colons print as they are."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log has no edge to wrap at
    return console


def rich_table(table: Table) -> RichTable:
    """Only the last column wraps: a number split over two lines reads as another number."""
    rendered = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in table[0]:
        rendered.add_column(heading, no_wrap=heading != table[0][-1])
    for row in table[1:]:
        rendered.add_row(*row)
    return rendered


def print_result(result: Result) -> None:
    console = plain_console()

    def say(text: str, style: str = "") -> None:
        console.print(printable(text), style=style, soft_wrap=True)

    def show(table: Table) -> None:
        # Too wide a table runs past the edge, since squeezing it would cut its numbers short.
        *widths, last = (max(map(cell_len, column)) + 2 for column in zip(*table, strict=True))
        rendered = rich_table(table)
        if sum(widths) + min(last, _ROOM_TO_WRAP) - 2 > console.width:
            rendered.width = sum(widths) + last - 2
        console.line()
        console.print(rendered, crop=False)
        console.line()

    if result.plan.kind != "train" or not result.winner:
        say(f"Plan {result.plan.name}: {counts_line(result.counts)}", "bold")
        show(ranking_table(result, most=5))
        for error, count in Counter(result.trials.error.dropna()).most_common(3):
            say(f"{count} failed: {error}", "red")
    if winner := result.winner:
        say(headline(result, winner), "bold")
        say(f"  {winner_line(winner)}")
        for key, value in winner.trial.proposal.params.items():
            say(f"  {key}={setting_value(value)}")
        show(domain_table(winner))
        if distances_fit_at_a_glance(winner):
            show(distance_table(winner))
        for note in winner.notes:
            console.print(printable(note), style="yellow")
        say(f"Model: {result.model_folder}")
    if others := [plan.name for plan in result.ledger.plans() if plan.name != result.plan.name]:
        say(f"Other plans in this folder (pick one with --plan): {', '.join(others)}")
