"""Giving the same columns to all tables that go into one output file."""

from collections.abc import Iterable

import pyarrow as pa

from sdsp.columns.chunk import key_of
from sdsp.data.files.writing import flattened
from sdsp.errors import InputError


class MisfitError(InputError):
    """A table has other columns than the first, so all need their `common_schema`."""


def ordered_as(first: pa.Schema, table: pa.Table, same_types: bool) -> pa.Table:
    if table.column_names != first.names:
        own = {key_of(name): name for name in table.column_names}
        if sorted(own) != sorted(map(key_of, first.names)) or len(own) < table.num_columns:
            raise MisfitError
        table = table.select([own[key_of(name)] for name in first.names])
        table = table.rename_columns(first.names)
    if same_types and table.schema != first:
        raise MisfitError
    return table


def common_schema(tables: Iterable[pa.Table]) -> pa.Schema:
    """Every column of any of them. One whose type changes becomes text."""
    kinds: dict[str, set[pa.DataType]] = {}
    for table in tables:
        if len(set(table.column_names)) < table.num_columns:
            raise InputError("The files have different columns, and one has a name twice.")
        for name, column in zip(table.column_names, table.columns, strict=True):
            is_used = column.null_count < len(column)
            kinds.setdefault(name, set()).update([column.type] * is_used)
    return pa.schema({n: own.pop() if len(own) == 1 else pa.string() for n, own in kinds.items()})


def widened_to(schema: pa.Schema, table: pa.Table) -> pa.Table:
    def column(field: pa.Field) -> pa.Array:
        if field.name not in table.column_names or table[field.name].null_count == len(table):
            return pa.nulls(len(table), field.type)
        own = table[field.name].combine_chunks()
        return own if own.type == field.type else flattened(own).cast(field.type)

    return pa.table(list(map(column, schema)), schema=schema)
