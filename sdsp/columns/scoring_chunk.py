"""Rows to score, in which an empty value is treated like an absent column.

Otherwise a row's score would depend on whether another row of the request has that column.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import PATH_NAMES, Chunk, find, key_of


@dataclass(frozen=True)
class ScoringChunk(Chunk):
    numeric: Collection[str] = ()  # in these, NA and its like are gaps too

    @classmethod
    def of(cls, chunk: Chunk, names: Iterable[str], numeric: Collection[str]) -> Self:
        """Each of `names` is filled from its other spellings, and then from a key in the path."""
        given = {own.name: getattr(chunk, own.name) for own in fields(Chunk) if own.init}
        scored, columns = cls(**given, numeric=numeric), chunk.table.column_names
        for name in dict.fromkeys(names):
            if (own := find(name, columns, chunk.origin)) is None:
                continue
            for other in sorted({c for c in columns if key_of(c) == key_of(name)} - {own}):
                scored = scored.filled(name, chunk.raw(other.strip()))
            if name not in PATH_NAMES and (column := chunk.of_path(name)) is not None:
                scored = scored.filled(name, column)
        return scored

    def lacks(self, name: str) -> np.ndarray:
        if not self.has_own(name):
            return super().lacks(name)
        if name in self.numeric:
            return np.asarray(np.isnan(self.numbers(name)))
        return parsing.is_empty(self.text(name))

    def keys(self, name: str, spellings: parsing.BooleanSpellings) -> parsing.Text:
        return spellings.applied_to(self.ids(name))

    def filled(self, name: str, column: pa.Array) -> Self:
        own = find(name, self.table.column_names, self.origin)
        if own is None or not (gaps := self.lacks(name)).any():
            return super().filled(name, column)
        other = replace(self, table=pa.table({name: column}))
        if name in self.numeric:  # as numbers, since each column has its own decimal mark
            whole = self.numbers(name).copy()
            whole[gaps] = other.where(gaps).numbers(name)
        else:
            whole = pc.if_else(
                gaps, *(each.text(name).dictionary_decode() for each in (other, self))
            )
        place = self.table.column_names.index(own)
        return replace(self, table=self.table.set_column(place, own, pa.array(whole)))
