"""Rows that an export has beside its data: titles, blank rows, repeated headers and totals."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns.chunk import key_of
from sdsp.columns.parsing import flags

BLANK = "with nothing in them"
HEADERS = "of a repeated header"
TOTALS = "of totals"
MOST_TITLE_ROWS = 100
_TOTAL = r"(grand )?(totals?|totale|totaal|sum|summe|gesamt\w*|合计|总计|合計)"
FOOTER = re.compile(rf"(?i)\W*{_TOTAL}\b.*|\(?[\d,]+ (rows?|records?)\b.*")  # with too few cells


def header_row(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The row with most of the expected names, and of those the first with the most cells."""
    keys = set(map(key_of, expected))
    found = [(len(keys.intersection(map(key_of, filter(None, row)))), len(row)) for row in rows]
    best = max(found, default=(0, 0))
    return found.index(best) if best[0] else 0


def without_data(table: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    """By reason, the rows of a table of text that are no data."""
    yield BLANK, _rows_like(table, [""] * table.num_columns)
    if len(table) and all(
        re.fullmatch(r" *-{2,} *", column[0].as_py()) for column in table.columns
    ):
        yield BLANK, np.arange(len(table)) == 0  # the rule that SQL clients draw under a header
    if any(names := [name.strip() for name in table.column_names]):
        yield HEADERS, _rows_like(table, names)


def totals_in(end: pa.Table) -> int | None:
    """The last row with anything in it, if it has a gap and begins with a word like Total."""
    filled = np.flatnonzero(~_rows_like(end, [""] * end.num_columns))
    if not len(filled):
        return None
    cells = [column[int(filled[-1])].as_py() for column in end.columns]
    place, word = next((n, cell) for n, cell in enumerate(cells) if cell.strip())
    is_a_value = pc.sum(pc.equal(end.column(place), word)).as_py() > 1
    is_total = re.fullmatch(rf"(?i){_TOTAL}( ?\(.*\))?:?", word.strip()) and "" in cells
    return int(filled[-1]) if is_total and not is_a_value else None


def _rows_like(table: pa.Table, cells: list[str]) -> np.ndarray:
    rows = np.ones(len(table), bool)
    for column, cell in zip(table.columns, cells, strict=True):
        if not rows.any():
            break
        # Where files were joined end to end, a header can begin with a byte order mark.
        trimmed = pc.utf8_trim(column, '\ufeff" ') if cell else pc.utf8_trim_whitespace(column)
        rows &= flags(pc.equal(trimmed, cell).combine_chunks())
    return rows
