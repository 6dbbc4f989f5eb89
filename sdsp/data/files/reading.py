"""A file's rows in chunks, through Arrow. Nothing is guessed: its name and the settings decide."""

import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.config import setting
from sdsp.data.files.json_lines import table_of_lines
from sdsp.data.files.listing import CODECS, DataFile, format_of
from sdsp.errors import InputError

BLANK = "with nothing in them"
_BLOCK_BYTES = 2**21
_CHUNK_BYTES, _CHUNK_ROWS = 2**26, 2**20
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class FileFormat:
    format: Literal["auto", "csv", "tsv", "jsonl", "parquet"] = "auto"
    separator: str | None = None
    decimal: Literal[".", ","] = "."
    thousands: Literal[",", ".", "'", "space"] | None = None
    encoding: str = "utf-8"
    skip_rows: int = setting(0, ge=0)
    columns: list[str] | None = None
    quotes: bool = True

    @property
    def marks(self) -> str:
        if self.thousands == self.decimal:
            raise InputError("data.thousands and data.decimal must differ. Set both.")
        return self.decimal + _SPELLED.get(self.thousands or "", self.thousands or "")


def read_chunks(
    file: DataFile, form: FileFormat, dropped: Counter[str], wanted: Wanted = lambda name: True
) -> Iterator[Chunk]:
    """At least one, so that a file of no rows still shows its columns."""
    try:
        with _opened(file) as (name, reopen):
            kind = format_of(name) if form.format == "auto" else form.format
            if kind is None:
                raise InputError(
                    f"The name of {file.shown} does not say its format. Save it as .csv, .tsv, "
                    ".jsonl or .parquet, set data.format, or leave it out with a glob."
                )
            is_text, done = kind in ("csv", "tsv"), 0
            if is_text:
                tables = _delimited(reopen, form, kind, file.shown)
            else:
                tables = _parquet(reopen(), wanted) if kind == "parquet" else _json(reopen(), form)
            for table in tables:
                positions = np.arange(done + 1, (done := done + len(table)) + 1)
                marks = form.marks if is_text else "."
                chunk = Chunk(table, file.shown, positions, file.from_path, marks, is_text)
                if is_text and (blank := _blank_rows(table)).any():
                    dropped[BLANK] += int(blank.sum())
                    chunk = chunk.where(~blank)
                yield chunk
    except (
        OSError,
        EOFError,
        UnicodeError,
        LookupError,
        pa.ArrowException,
        zipfile.BadZipFile,
        lzma.LZMAError,
    ) as error:
        raise InputError(f"Cannot read {file.shown}: {_explained(error, form)}") from error


def _explained(error: Exception, form: FileFormat) -> str:
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return (
            f"it is not {form.encoding}. Give its own as data.encoding, such as cp1252 for "
            "Latin-1 and Western Windows, or utf-16."
        )
    if "CSV parse error" in str(error):
        advice = "Mend that line, or check data.separator and data.skip_rows."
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


def _delimited(
    reopen: Callable[[], Any], form: FileFormat, kind: str, shown: str
) -> Iterator[pa.Table]:
    separator = form.separator or ("\t" if kind == "tsv" else ",")
    separator = _SPELLED.get(separator, separator)
    if len(separator.encode()) != 1:
        raise InputError(f"data.separator is one character, tab or space, and not {separator!r}.")

    def reader(on_odd_row: Callable[[Any], str], names: list[str]) -> csv.CSVStreamingReader:
        # Arrow calls back into Python here, which is only safe from this thread.
        return csv.open_csv(
            reopen(),
            csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=form.skip_rows,
                column_names=form.columns,
                # Python's decoder for the first look: Arrow's own would fail inside the callback.
                encoding="utf-8-sig" if form.encoding == "utf-8" and not names else form.encoding,
            ),
            csv.ParseOptions(
                delimiter=separator,
                quote_char=form.quotes and '"',
                newlines_in_values=form.quotes,
                invalid_row_handler=on_odd_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    with reader(lambda row: "skip", []) as first_look:
        names = first_look.schema.names
    if any("\0" in name for name in names):
        raise UnicodeError
    # Its header first, since a missing column says more than the rows that then do not fit.
    yield pa.schema([(name, pa.string()) for name in names]).empty_table()
    with reader(lambda row: "error" if row.text.strip() else "skip", names) as batches:
        for table in _gathered(batches):
            _check_quotes(table, separator, shown)
            yield table


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(b.nbytes for b in held) >= _CHUNK_BYTES or sum(map(len, held)) >= _CHUNK_ROWS:
            yield pa.Table.from_batches(held).combine_chunks()
            held = []
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _check_quotes(table: pa.Table, separator: str, shown: str) -> None:
    """A quote that is never closed swallows the rows after it, and Arrow does not mind."""
    mark, marks = re.escape(separator), table.num_columns - 1
    whole_row = rf"\n([^\n{mark}]*{mark}){{{min(marks, 999)}}}"
    for name, column in zip(table.column_names, table.columns, strict=True):
        if b"\n" in column.chunk(0).buffers()[2].to_pybytes():
            swallowed = column.filter(pc.match_substring_regex(column, whole_row))
            if len(swallowed):
                raise InputError(
                    f"{shown}: a quote in {name} seems to run on into the next rows, from "
                    f"{swallowed[0].as_py()[:60]!r}. Close it, or set data.quotes=false."
                )


def _blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if not blank.any():
            break
        blank &= parsing.flags(pc.equal(pc.utf8_trim_whitespace(column), "").combine_chunks())
    return blank


def _parquet(content: Any, wanted: Wanted) -> Iterator[pa.Table]:
    with parquet.ParquetFile(content if content.seekable() else io.BytesIO(content.read())) as file:
        schema = file.schema_arrow
        names = [name for name in schema.names if not name.startswith("__index_level_")]
        yield schema.empty_table().select(names)
        batches = file.iter_batches(_CHUNK_ROWS // 4, columns=list(filter(wanted, names)))
        yield from _gathered(batches)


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
