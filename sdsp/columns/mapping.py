"""From a log's own columns to a domain and features, the same in training and in scoring."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.parsing import Text

MERGED = "other"


class WithoutCaches:
    """A dataclass whose cached properties are left out when it is pickled or saved as JSON."""

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True)
class SideTable(WithoutCaches):
    key: str  # the log's column
    keys: list[str]
    columns: dict[str, list[str]]

    @property
    def unmatched(self) -> str:
        return f"whose {self.key} is not in the side table of {next(iter(self.columns))}"

    @cached_property
    def _lookup(self) -> tuple[pd.Index, parsing.BooleanSpellings, dict[str, Text]]:
        with_gap = {name: pa.array([*values, ""]) for name, values in self.columns.items()}
        columns = {name: values.dictionary_encode() for name, values in with_gap.items()}
        return pd.Index(self.keys, object), parsing.BooleanSpellings(self.keys), columns

    def joined_to(self, chunk: Chunk, counts: Counter[str]) -> Chunk:
        """Values that the chunk already has are kept."""
        index, spellings, columns = self._lookup
        lacking = np.any([chunk.lacks(name) for name in columns], 0)
        if all(map(chunk.has_own, columns)) and not (lacking.any() and chunk.has(self.key)):
            return chunk
        key = chunk.keys(self.key, spellings)
        rows = parsing.each_row(key, index.get_indexer(pd.Index(parsing.strings(key), object)))
        counts[self.unmatched] += int((lacking & (rows < 0)).sum())
        for name, column in columns.items():
            chunk = chunk.filled(name, column.take(rows % (len(index) + 1)))
        return chunk


@dataclass(frozen=True)
class ColumnMapping(WithoutCaches):
    domain: str = "domain"
    groups: dict[str, list[str]] = field(default_factory=dict)
    merged: list[str] = field(default_factory=list)  # rare domains, which train as MERGED
    aliases: dict[str, list[str]] = field(default_factory=dict)
    per_domain: list[str] = field(default_factory=list)
    monthly: list[str] = field(default_factory=list)
    joins: list[SideTable] = field(default_factory=list)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return replace(cls(**saved), joins=[SideTable(**side) for side in saved["joins"]])

    @property
    def joined(self) -> list[str]:
        return [name for side in self.joins for name in side.columns]

    def columns_for(self, features: Iterable[str]) -> list[str]:
        """Those that a log must have, when side tables give the rest."""
        wanted, joined = [self.domain, *(side.key for side in self.joins), *features], self.joined
        return [name for name in dict.fromkeys(wanted) if name not in joined]

    def with_aliases(self, chunk: Chunk) -> Chunk:
        for name, others in self.aliases.items():
            for other in filter(chunk.has, others):
                chunk = chunk.filled(name, chunk.raw(other))
        return chunk

    def with_side_tables(self, chunk: Chunk, counts: Counter[str]) -> Chunk:
        for side in self.joins:
            chunk = side.joined_to(chunk, counts)
        return chunk

    def domain_of(self, chunk: Chunk, spellings: parsing.BooleanSpellings | None = None) -> Text:
        """Before rare ones are merged."""
        text = chunk.text(self.domain)
        text = spellings.applied_to(text) if spellings else text
        if not self.groups:
            return text
        return parsing.respelled(
            text, pa.array(map(self._group_of, parsing.strings(text)), pa.string())
        )

    def category(self, chunk: Chunk, name: str, domain: Text) -> Text:
        text = chunk.ids(name)
        if name in self.monthly:
            text = parsing.respelled(
                text, pc.utf8_slice_codeunits(text.dictionary, 0, len("2024-01"))
            )
        if name in self.per_domain:
            parts = domain.dictionary_decode(), text.dictionary_decode()
            text = pc.binary_join_element_wise(*parts, "/").dictionary_encode()
        return text

    def _group_of(self, value: str) -> str:
        exact = (name for name, values in self.groups.items() if value in values)
        like = (
            n for n, values in self.groups.items() if any(fnmatchcase(value, v) for v in values)
        )
        if not value or value in self.groups:
            return next(exact, value)
        return next(exact, None) or next(like, value)
