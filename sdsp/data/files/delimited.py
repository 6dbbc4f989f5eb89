"""CSV and its like, as batches of text, through Arrow."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sdsp.columns.chunk import MAX_CELL_BYTES, TOO_LONG
from sdsp.data.files.format import FileFormat
from sdsp.data.files.report_rows import FOOTER, TOTALS
from sdsp.errors import InputError

_BLOCK_BYTES, _LARGE_BLOCK_BYTES = 2**21, 2**27
_SUSPECTS = 20


class DelimitedFile:
    def __init__(self, reopen: Callable[[], Any], form: FileFormat, shown: str) -> None:
        self._reopen, self._form, self._shown = reopen, form, shown
        self._separator = form.separator or ","

    def batches(self, dropped: Counter[str]) -> Iterator[pa.RecordBatch]:
        """An empty one comes first, since a missing column says more than rows that do not fit."""
        try:
            yield from self._batches(dropped, _BLOCK_BYTES)
        except pa.ArrowInvalid as error:
            if not re.search("straddl|cannot infer number of columns", str(error)):
                raise
            self._name_the_long_cell()
            raise InputError(f"{self._shown} has a row of over 2 MiB, or no header.") from error

    def _batches(self, dropped: Counter[str], block_bytes: int) -> Iterator[pa.RecordBatch]:
        def on_odd_row(row: Any) -> str:
            is_footer = row.actual_columns < row.expected_columns and FOOTER.fullmatch(row.text)
            dropped[TOTALS] += bool(is_footer)
            return "error" if row.text.strip() and not is_footer else "skip"

        with self._reader(lambda row: "skip", [], block_bytes) as first_look:
            names = first_look.schema.names
        if any("\0" in name for name in names):
            raise UnicodeError
        yield pa.record_batch([pa.array([], pa.string())] * len(names), names)
        with self._reader(on_odd_row, names, block_bytes) as batches:
            for batch in batches:
                self._check_quotes(batch)
                yield batch

    def _reader(
        self, on_odd_row: Callable[[Any], str], names: list[str], block_bytes: int
    ) -> csv.CSVStreamingReader:
        form, content, encoding = self._form, self._reopen(), self._form.encoding
        if form.escape == "backslash":
            content, encoding = _Escaped(content, encoding, self._separator), "utf-8"
        # Arrow calls back into Python here, which is only safe from this thread.
        return csv.open_csv(
            content,
            csv.ReadOptions(
                use_threads=False,
                block_size=block_bytes,
                skip_rows=form.skip_rows,
                column_names=form.columns,
                # Python's decoder for the first look: Arrow's own would fail inside the callback.
                encoding="utf-8-sig" if encoding == "utf-8" and not names else encoding,
            ),
            csv.ParseOptions(
                delimiter=self._separator,
                quote_char=form.quotes and form.quote_mark,
                escape_char=form.escape == "backslash" and "\\",
                newlines_in_values=form.quotes,
                invalid_row_handler=on_odd_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _check_quotes(self, batch: pa.RecordBatch) -> None:
        """A quote that is never closed swallows the rows after it, and Arrow does not mind."""
        for name, column in zip(batch.column_names, batch.columns, strict=True):
            if b"\n" not in column.buffers()[2].to_pybytes():
                continue
            marks = pc.count_substring(column, self._separator).to_numpy()
            marks = marks * pc.match_substring(column, "\n").to_numpy(zero_copy_only=False)
            for row in (-marks).argsort()[:_SUSPECTS].tolist():
                cells = [own[row].as_py() for own in batch.columns]
                lines = column[row].as_py().splitlines()[1:4]
                if any(_looks_like(line.split(self._separator), cells) for line in lines):
                    raise InputError(
                        f"{self._shown}: a quote in {name} seems to run on into the next rows, "
                        f"from {column[row].as_py()[:60]!r}. Close it, or set data.quotes=false."
                    )

    def _name_the_long_cell(self) -> None:
        rows = 0
        for batch in self._batches(Counter(), _LARGE_BLOCK_BYTES):
            for name, column in zip(batch.column_names, batch.columns, strict=True):
                long = pc.index(pc.greater(pc.binary_length(column), MAX_CELL_BYTES), True).as_py()
                if long >= 0:
                    raise InputError(f"{self._shown}, row {rows + long + 1:,}: {name} {TOO_LONG}")
            rows += len(batch)


def _looks_like(line: list[str], cells: list[str]) -> bool:
    """Whether a line inside a cell has the digits and words of a row, and is not just prose."""
    if len(line) != len(cells):
        return False
    shapes = (
        [re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", c)) for c in own] for own in (line, cells)
    )
    return sum(map(str.__eq__, *shapes)) >= max((len(cells) - 1) / 2, 1)


class _Escaped(io.RawIOBase):
    """A file with escapes, as UTF-8. Arrow drops every backslash, so that of \\N is doubled."""

    def __init__(self, content: Any, encoding: str, separator: str) -> None:
        self._lines, self._rest = io.TextIOWrapper(content, encoding, newline=""), b""
        self._backslash = re.compile(rf"""(\\["'\\\n{re.escape(separator)}])|(\\)""")

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if len(self._rest) < size:
            text = "".join(self._lines.readlines(size))
            self._rest += self._backslash.sub(r"\1\2\2", text).encode()
        block, self._rest = self._rest[:size], self._rest[size:]
        return block
