"""Lines of JSON as a table, in which no row's value is changed or refused for another's type."""

import io
import json
import math
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from sdsp.columns.parsing import WHOLE_FLOATS_END, as_text


def table_of_lines(block: bytes) -> pa.Table:
    """Arrow reads it if each field has one type. Otherwise Python does, far more slowly."""
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        table = arrow_json.read_json(io.BytesIO(block), whole)
    except pa.ArrowInvalid:
        return _by_value(block)
    if any(map(_may_be_rounded, table.columns)):
        with suppress(pa.ArrowInvalid):  # Arrow also takes objects that span lines
            return _by_value(block)
    if dates := [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]:
        as_written = arrow_json.ParseOptions(explicit_schema=pa.schema(dates))
        return arrow_json.read_json(io.BytesIO(block), whole, as_written).select(table.column_names)
    return table


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """One fraction in a field turns all its integers into floats."""
    values = pc.list_flatten(column) if pa.types.is_list(column.type) else column
    is_float = pa.types.is_floating(values.type)
    return is_float and WHOLE_FLOATS_END <= (pc.max(pc.abs(values)).as_py() or 0) < math.inf


def _by_value(block: bytes) -> pa.Table:
    rows = [_row(line) for line in block.splitlines() if line.strip()]
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: _column([row.get(name) for row in rows]) for name in names})


def _row(line: bytes) -> dict[str, Any]:
    reason = "This is no object"
    try:
        if isinstance(row := json.loads(line), dict):
            return row
    except ValueError as error:
        reason = str(error).replace("line 1 ", "")
    raise pa.ArrowInvalid(f"JSON parse error: {reason}, in the line {line.decode()[:120]!r}")


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if list in kinds:
        lists = (own if own is None or isinstance(own, list) else [own] for own in values)
        return pa.array([own and list(map(_text, own)) for own in lists], pa.list_(pa.string()))
    if len(kinds) < 2:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return pa.array(map(_text, values), pa.string())


def _text(value: object) -> str | None:
    """As it would be spelled in a field of its own type."""
    if isinstance(value, float):
        if 1e-4 <= abs(value) < 1e9:  # where Python spells it as Arrow does
            return str(value).removesuffix(".0")
        return as_text(pa.array([value]))[0].as_py() or None
    return value if value is None or isinstance(value, str) else json.dumps(value)
