"""Tables to a file, one after another. The file appears whole or not at all."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from sdsp.columns import parsing
from sdsp.data.files.listing import CODECS, format_of
from sdsp.errors import InputError
from sdsp.files import draft_beside


def check_output(path: Path) -> None:
    is_archive = path.suffix.lower() in (".zip", ".xz")
    if is_archive or format_of(path.name) not in ("csv", "tsv", "parquet"):
        raise InputError(f"{path.name} must end in .csv, .tsv, .csv.gz or .parquet.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a file is needed.")


def write_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    draft = draft_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        codec = CODECS.get(path.suffix.lower())
        with pa.output_stream(draft, codec) as sink:
            if (kind := format_of(path.name)) == "parquet":
                with parquet.ParquetWriter(sink, first.schema) as writer:
                    for table in chain([first], tables):
                        writer.write_table(table)
            else:
                header = pa.table([[name] for name in first.column_names], first.column_names)
                for table in chain([header, first], tables):
                    sink.write(_lines(table, "\t" if kind == "tsv" else ","))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _lines(table: pa.Table, mark: str) -> pa.Buffer:
    """Arrow quotes all text or none, so quotes come only where some cell needs them."""
    flat = pa.table(
        [flattened(column.combine_chunks()) for column in table.columns], table.column_names
    )

    def written(quoting: str) -> pa.Buffer:
        lines = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=False, delimiter=mark, quoting_style=quoting)
        csv.write_csv(flat, lines, options)
        return lines.getvalue()

    with suppress(pa.ArrowInvalid):
        return written("none")
    return written("needed")


def flattened(column: pa.Array) -> pa.Array:
    if pa.types.is_null(column.type):
        return column.cast(pa.string())
    if not (pa.types.is_nested(column.type) or pa.types.is_binary(column.type)):
        return column
    with suppress(pa.ArrowException):
        return pc.replace_substring(
            parsing.as_text(column).dictionary_decode(), parsing.LIST_SEPARATOR, "|"
        )
    return pa.array(
        [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
    )
