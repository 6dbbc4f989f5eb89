"""Blocks in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable

from sdsp.render.blocks import Block, Findings, Table, Text, TextTable
from sdsp.render.text import printable

_ROOM_TO_WRAP = 20
_STYLES = {"title": "bold", "note": "yellow", "warning": "yellow", "error": "red"}


def plain_console(stderr: bool = False) -> Console:
    """Reads no markup, so names with brackets or colons print as they are."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log has no edge to wrap at
    return console


def print_line(console: Console, text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def rich_table(table: TextTable) -> RichTable:
    """Only the last column wraps: a number split over two lines reads as another number."""
    rendered = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in table[0]:
        rendered.add_column(printable(heading), no_wrap=heading != table[0][-1])
    for row in table[1:]:
        rendered.add_row(*map(printable, row))
    return rendered


def print_blocks(blocks: Iterable[Block]) -> None:
    """Doubts come first. Findings and notes come last, which is what stays on the screen."""
    console, body, last = plain_console(), list[Block](), list[Block]()
    for block in (block for block in blocks if not block.page_only):
        if isinstance(block, Findings):
            for doubt in block.doubts:
                print_line(console, doubt, "bold yellow")
            last += [Text(f"- {finding}") for finding in block.others]
        else:
            (last if isinstance(block, Text) and block.style == "note" else body).append(block)
    for block in body + last:
        if isinstance(block, Text):
            print_line(console, block.text, _STYLES.get(block.style))
        elif isinstance(block, Table) and block.rows:
            _print_table(console, block.shortened)


def _print_table(console: Console, table: TextTable) -> None:
    # Too wide a table runs past the edge, since squeezing it would cut its numbers short.
    columns = (map(printable, column) for column in zip(*table, strict=True))
    *widths, last = (max(map(cell_len, column)) + 2 for column in columns)
    rendered = rich_table(table)
    if sum(widths) + min(last, _ROOM_TO_WRAP) - 2 > console.width:
        rendered.width = sum(widths) + last - 2
    console.line()
    console.print(rendered, crop=False)
    console.line()
