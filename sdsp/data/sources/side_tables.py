"""Reading a table of users' or items' features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk, key_of
from sdsp.columns.mapping import SideTable
from sdsp.data.files.format import FileFormat
from sdsp.data.limits import MAX_SIDE_CELLS
from sdsp.errors import InputError


@dataclass(frozen=True)
class Join:
    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}

    path: str
    key: str
    side_key: str | None = None  # the key's name in the side table, if it is another
    file: FileFormat | None = None  # how it is written, where that is not to be found from it


def side_table(
    join: Join, chunks: Iterable[Chunk], keys: set[str] | None, named: list[str], numeric: list[str]
) -> SideTable:
    """With the columns of these keys, or with all; spelled as in `named` where that has them."""
    own_key, found, columns = join.side_key or join.key, list[str](), dict[str, list[str]]()
    spelling = {key_of(name): name for name in named}
    for chunk in chunks:
        names = chunk.table.column_names
        if not chunk.has(own_key):
            raise InputError(
                f"{chunk.origin} has no column {own_key}, only: {', '.join(names[:20])}. If its "
                "key has another name, give that as side_key, or as --join FILE:COL=ITS_NAME."
            )
        found += chunk.ids(own_key).to_pylist()
        for name in columns or [spelling.get(key_of(name), name.strip()) for name in names]:
            is_key = key_of(name) in (key_of(own_key), key_of(join.key))
            is_wanted = (
                key_of(name) in keys
                if keys is not None
                else name and parsing.is_flat(chunk.raw(name).type)
            )
            if is_wanted and not is_key:
                is_number = name in numeric
                text = (
                    parsing.as_text(pa.array(chunk.numbers(name)))
                    if is_number
                    else chunk.text(name)
                )
                columns.setdefault(name, []).extend(text.to_pylist())
        if len(found) * len(columns) > MAX_SIDE_CELLS:
            raise InputError(f"{join.path} has over {MAX_SIDE_CELLS:,} cells. Join it beforehand.")
    if (twice := pd.Index(found).duplicated()).any():
        raise InputError(
            f"{join.path} lists the {own_key} {found[twice.argmax()]!r} twice, so a row of the "
            "log could mean either."
        )
    return SideTable(join.key, found, columns)
