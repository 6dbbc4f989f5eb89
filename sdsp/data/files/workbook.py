"""A sheet of an Excel or OpenDocument workbook, as a table of text."""

import io
from collections.abc import Collection
from itertools import islice
from typing import Any

import pyarrow as pa

from sdsp.columns.chunk import key_of
from sdsp.data.files.format import FileFormat
from sdsp.data.files.report_rows import MOST_TITLE_ROWS, header_row
from sdsp.data.limits import MAX_WORKBOOK_BYTES
from sdsp.errors import InputError


def sheet_of(content: Any, form: FileFormat, expected: Collection[str], shown: str) -> pa.Table:
    """The one with the expected columns, unless the format names a sheet."""
    from python_calamine import CalamineError, CalamineWorkbook

    if len(saved := content.read(MAX_WORKBOOK_BYTES + 1)) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{shown} is over {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(saved))
        if form.sheet and form.sheet not in book.sheet_names:
            raise InputError(f"{shown} has no sheet {form.sheet!r}, only {book.sheet_names}.")
        names = [form.sheet] if form.sheet else book.sheet_names
        each = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = {sheet.name: sheet for sheet in each if sheet.height}
    except CalamineError as error:
        raise InputError(f"Cannot read {shown} as a workbook: {error}") from error
    if not sheets:
        raise EOFError("it is empty.")
    found = {name: _expected_in(sheet, expected) for name, sheet in sheets.items()}
    best, *alike = (name for name, count in found.items() if count == max(found.values()))
    if alike and found[best]:
        raise InputError(f"{shown} has the columns in {[best, *alike]}. Choose one as data.sheet.")
    rows = sheets[best].to_python(skip_empty_area=not form.skip_rows)[form.skip_rows :]
    if not form.columns:
        rows = rows[header_row(_heading(rows), expected) :]
    header = form.columns or list(map(_text, rows.pop(0) if rows else ()))
    columns = [pa.array(map(_text, column), pa.string()) for column in zip(*rows, strict=True)]
    return pa.table(columns or [pa.array([], pa.string())] * len(header), header)


def _expected_in(sheet: Any, expected: Collection[str]) -> int:
    rows = _heading(sheet.iter_rows())
    return len({*map(key_of, expected)} & {*map(key_of, rows[header_row(rows, expected)])})


def _heading(rows: Any) -> list[list[str]]:
    return [list(map(_text, row)) for row in islice(rows, MOST_TITLE_ROWS)]


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
