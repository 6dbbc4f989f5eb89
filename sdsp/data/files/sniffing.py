"""How a text file is written, from its first lines. DuckDB finds the separator and the quotes."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sdsp.columns.numbers import Marks, Numbers
from sdsp.columns.parsing import is_gap
from sdsp.data.files.format import FileFormat
from sdsp.data.files.report_rows import MOST_TITLE_ROWS, header_row

HEAD_BYTES = 2**18
_NO_DOWNLOADS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_ROWS_FOR_DECIMAL_MARK = 2000


def encoding_of(head: bytes, given: str) -> str:
    """A byte order mark wins."""
    found = json.detect_encoding(head)
    return given if found == "utf-8" else found.removesuffix("-sig")


def sniffed(
    head: bytes, given: FileFormat, expected: Collection[str], like: FileFormat | None
) -> FileFormat:
    """With what `given` leaves open. `expected` are names that the header should have.

    `like` is the format of a related file, which settles what this one does not show.
    """
    text = head.decode(given.encoding, "replace").removeprefix("\ufeff")
    lines = io.StringIO(text, None).readlines()
    lines = lines[:-1] if len(head) == HEAD_BYTES and len(lines) > 1 else lines
    if not (given.skip_rows or given.columns):
        cells = [_rough_cells(line, given) for line in lines[:MOST_TITLE_ROWS]]
        given = replace(given, skip_rows=header_row(cells, expected))
    lines = [line for line in lines[given.skip_rows :] if line.strip()] or [""]
    form = _with_dialect(lines, given, like)
    header, *rows = _rows(lines, form)
    if rows and not given.columns and all(row[len(header) :] == [""] for row in rows):
        # A separator ends every row but the header.
        form = replace(form, columns=[*header, ""], skip_rows=form.skip_rows + 1)
    decimal = given.decimal_mark or _decimal_mark(rows)
    if not decimal and like and (like.separating_mark or ",") == form.separator:
        decimal = like.decimal_mark
    return replace(form, decimal=decimal)  # type: ignore[arg-type]


def _rough_cells(line: str, given: FileFormat) -> list[str]:
    cells = re.split(f"[,;|\t\x01{re.escape(given.separating_mark or '')}]", line)
    # A title's words are no cells, so they never outweigh those of a real header.
    words = [] if len(cells) > 1 or not re.fullmatch(r"[\w:\"' -]+\n?", line) else line.split()
    return [cell.strip(" \"'#\n") for cell in (words or cells)] + [""] * 999 * (len(cells) > 1)


def _with_dialect(lines: list[str], given: FileFormat, like: FileFormat | None) -> FileFormat:
    text, separator = "".join(lines), given.separating_mark
    found, quote, escape, width = _sniff(text, separator)
    if not separator and width == 1:  # DuckDB tries only a comma, a semicolon, a bar and a tab
        others = (like and like.separating_mark, "\x01", " ")
        found = next((mark for mark in others if mark and mark in lines[0].strip()), found)
    separator = separator or found
    # One '90s is no reason to take apostrophes for quotes.
    is_single = quote == "'" and sum("'" in line for line in lines) >= len(lines) / 2
    is_alike = like and (like.separating_mark or separator) == separator
    given = replace(given, quotes=False) if like and is_alike and not like.quotes else given
    opens = re.compile(f'(^|{re.escape(separator)})"[^"]*$')
    is_unquoted = quote not in ('"', "'") and any(map(opens.search, lines[:-20] or lines))
    escaped = [line for line in lines if f"\\{separator}" in line and '"' not in line]
    has_escapes = escaped and all(
        own.count(separator) > lines[0].count(separator) for own in escaped
    )
    return replace(
        given,
        separator=separator,
        quotes=given.quotes and bool(given.quote_mark or not is_unquoted),
        quote_mark=given.quote_mark or ("'" if is_single else '"'),
        escape=given.escape or ("backslash" if escape == "\\" or has_escapes else "quote"),
    )


def _sniff(text: str, separator: str | None) -> tuple[str, str, str, int]:
    """The separator, the quote, the escape and the number of columns."""
    import duckdb

    query = (
        "SELECT Delimiter, Quote, Escape, len(Columns) FROM sniff_csv(?, all_varchar = true, "
        f"ignore_errors = true, skip = 0, comment = ''{', delim = ?' * bool(separator)})"
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "head.csv")).write_text(text, "utf-8")
        try:
            found = _duckdb().cursor().execute(query, [str(path), *filter(None, [separator])])
            return found.fetchone()  # type: ignore[no-any-return]
        except duckdb.Error:  # reading it as plain CSV then names the line that is wrong
            return ",", '"', '"', 1


@cache
def _duckdb() -> Any:
    import duckdb

    return duckdb.connect(config={"threads": 1, **_NO_DOWNLOADS})


def _rows(lines: list[str], form: FileFormat) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=form.separator or ",", quotechar=form.quote_mark)
    try:
        return list(islice(reader, _ROWS_FOR_DECIMAL_MARK))
    except csv.Error:  # such as for a very long cell
        return [[]]


def _decimal_mark(rows: list[list[str]]) -> str | None:
    """The one that the columns of numbers show, if they agree."""
    shown = set[str]()
    for column in zip(*(row for row in rows if len(row) == len(rows[0])), strict=True):
        if re.search(r"\d[.,]\d", " ".join(column)):
            text = pa.array(list({cell.strip() for cell in column}))
            numbers = Numbers(text, Marks())
            if (~np.isnan(numbers.values) | is_gap(text)).mean() > 0.9:
                shown.update(numbers.shown_marks)
    return shown.pop() if len(shown) == 1 else None
