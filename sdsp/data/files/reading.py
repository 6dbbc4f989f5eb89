"""A file's rows in chunks, whatever its format."""

import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from sdsp.columns.chunk import Chunk
from sdsp.columns.numbers import Marks
from sdsp.data.files import report_rows
from sdsp.data.files.delimited import DelimitedFile
from sdsp.data.files.format import FileFormat
from sdsp.data.files.json_lines import table_of_lines
from sdsp.data.files.listing import CODECS, DataFile, format_of, without_compression
from sdsp.data.files.sniffing import HEAD_BYTES, encoding_of, sniffed
from sdsp.data.files.workbook import sheet_of
from sdsp.errors import InputError

_CHUNK_BYTES, _CHUNK_ROWS = 2**26, 2**20
_DELIMITED = ("csv", "tsv")
_UNREADABLE = (
    OSError,
    EOFError,
    UnicodeError,
    LookupError,
    pa.ArrowException,
    zipfile.BadZipFile,
    lzma.LZMAError,
)
Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Reader:
    file: DataFile
    given: FileFormat
    expected: Collection[str] = ()  # names of columns, which tell a header from a title
    like: FileFormat | None = None  # the log's format, for a side table or a file to score

    @cached_property
    def form(self) -> FileFormat | None:
        """As found. None for an empty file among others, as Spark leaves them."""
        with self._explaining(), _opened(self.file) as (name, reopen):
            head = reopen().read(HEAD_BYTES)
            if not head.strip(b"\xef\xbb\xbf\r\n "):
                if self.file.is_one_of_several:
                    return None
                raise EOFError("it is empty.")
            form = replace(self.given, format=self._format(name, head))
            if form.format in ("parquet", "workbook"):
                return form
            form = replace(form, encoding=encoding_of(head, self._encoding))
            if form.format == "jsonl":
                return form
            if form.format == "tsv" and b"\t" in head:
                form = replace(form, separator=form.separator or "\t")
            return sniffed(head, form, self.expected, self.like)

    def chunks(self, dropped: Counter[str], wanted: Wanted = lambda name: True) -> Iterator[Chunk]:
        """The first has no rows, or is all of a small file, so that its columns are soon known."""
        if not (form := self.form):
            return
        is_text, done = form.format in _DELIMITED, 0
        # Where a semicolon parts the cells, a point may well part thousands.
        doubts_point = form.separator == ";" and not self.given.separator and not form.decimal
        marks = Marks(form.decimal_mark, doubts_point) if is_text else Marks(form.decimal_mark)
        with self._explaining(), _opened(self.file) as (_, reopen):
            for table in self._tables(reopen, form, dropped, wanted):
                positions = np.arange(done + 1, (done := done + len(table)) + 1)
                chunk = Chunk(
                    table, self.file.shown, positions, self.file.from_path, marks, is_text
                )
                if is_text or form.format == "workbook":
                    chunk = _data_in(chunk, dropped)
                yield chunk

    def _tables(
        self, reopen: Callable[[], Any], form: FileFormat, dropped: Counter[str], wanted: Wanted
    ) -> Iterator[pa.Table]:
        if form.format == "parquet":
            yield from _parquet(reopen(), wanted)
        elif form.format == "jsonl":
            yield from _json(reopen(), form)
        elif form.format == "workbook":
            sheet = sheet_of(reopen(), form, self.expected, self.file.shown)
            yield sheet.slice(0, 0)
            yield from _gathered(_without_totals(sheet.to_batches(), dropped))
        else:
            batches = DelimitedFile(reopen, form, self.file.shown).batches(dropped)
            yield pa.Table.from_batches([next(batches)])
            yield from _gathered(_without_totals(batches, dropped))

    @property
    def _encoding(self) -> str:
        """That of a related file counts only if it was not one with a byte order mark."""
        inherits = self.like and self.given.encoding == FileFormat.encoding
        if inherits and self.like and not self.like.encoding.lower().startswith("utf"):
            return self.like.encoding
        return self.given.encoding

    def _format(self, name: str, head: bytes) -> Any:
        if self.given.format != "auto":
            return self.given.format
        if not PurePosixPath(without_compression(name)).suffix:  # as Hive names its parts
            return "parquet" if head[:4] == b"PAR1" else "jsonl" if head[:1] == b"{" else "csv"
        if (kind := format_of(name) or (self.like or self.given).format) == "auto":
            raise InputError(
                f"The name of {self.file.shown} does not say its format. Save it as .csv, .tsv, "
                ".jsonl, .parquet or .xlsx, set data.format, or leave it out with a glob."
            )
        return kind

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            reason = _explained(error, self._encoding)
            raise InputError(f"Cannot read {self.file.shown}: {reason}") from error


def _explained(error: Exception, encoding: str) -> str:
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return (
            f"it is not {encoding}. Give its own as data.encoding, such as cp1252 for Latin-1 "
            "and Western Windows."
        )
    if "CSV parse error" in str(error):
        advice = "Mend that line, or check data.separator and data.escape."
        return f"{str(error).removeprefix('CSV parse error: ')[:300]}\n{advice}"
    if "JSON parse error" in str(error):
        return f"{error}. JSON Lines has one object on each line."
    return str(error)


@contextmanager
def _opened(file: DataFile) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The name that tells its format, and a function that opens its content anew."""
    suffix = f".{file.path.rpartition('.')[2].lower()}"
    with ExitStack() as opened:
        if suffix == ".zip":
            archive = zipfile.ZipFile(opened.enter_context(file.open()))
            names = [n for n in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", n)]
            if len(names) != 1:
                raise InputError(f"{file.shown} holds {len(names)} files. Unpack it first.")
            yield names[0], lambda: opened.enter_context(archive.open(names[0]))
        elif suffix == ".xz":
            yield file.path, lambda: opened.enter_context(lzma.open(file.open()))
        elif suffix in CODECS:
            yield file.path, lambda: pa.CompressedInputStream(file.open(), CODECS[suffix])
        else:
            yield file.path, file.open


def _data_in(chunk: Chunk, dropped: Counter[str]) -> Chunk:
    keep = np.ones(len(chunk), bool)
    for reason, rows in report_rows.without_data(chunk.table):
        dropped[reason] += int(rows.sum())
        keep &= ~rows
    return chunk.where(keep)


def _without_totals(
    batches: Iterable[pa.RecordBatch], dropped: Counter[str]
) -> Iterator[pa.RecordBatch]:
    last = None
    for batch in batches:
        yield from [last] if last else ()
        last = batch
    if last and (row := report_rows.totals_in(pa.Table.from_batches([last]))) is not None:
        dropped[report_rows.TOTALS] += 1
        last = last.slice(0, row)
    yield from [last] if last else ()


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(b.nbytes for b in held) >= _CHUNK_BYTES or sum(map(len, held)) >= _CHUNK_ROWS:
            yield pa.Table.from_batches(held).combine_chunks()
            held = []
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _parquet(content: Any, wanted: Wanted) -> Iterator[pa.Table]:
    with parquet.ParquetFile(content if content.seekable() else io.BytesIO(content.read())) as file:
        schema, about = file.schema_arrow, file.metadata
        names = [name for name in schema.names if name and not name.startswith("__index_level_")]
        yield schema.empty_table().select(names)
        # Rows with vectors are far larger than others.
        size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        rows = min(_CHUNK_ROWS // 4, _CHUNK_BYTES * about.num_rows // max(size, 1) + 1)
        yield from _gathered(file.iter_batches(rows, columns=list(filter(wanted, names))))


def _json(content: Any, form: FileFormat) -> Iterator[pa.Table]:
    """Types are inferred for each chunk, and a field that a chunk lacks is a gap."""
    lines, seen = io.TextIOWrapper(content, form.encoding), []
    while block := "".join(lines.readlines(_CHUNK_BYTES)).removeprefix("\ufeff").encode():
        table = table_of_lines(block)
        seen += [name for name in table.column_names if name not in seen]
        gap = pa.nulls(len(table), pa.string())
        yield pa.table({name: table[name] if name in table.column_names else gap for name in seen})
    if not seen:
        raise EOFError("it is empty.")
