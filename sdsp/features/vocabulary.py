"""The distinct values of a column, and their positions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.mapping import WithoutCaches
from sdsp.columns.parsing import Text
from sdsp.errors import InputError

MAX_IDS = 100_000_000  # of all features together. docs/data.md states it


@dataclass(frozen=True)
class Vocabulary(WithoutCaches):
    values: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, counted: Iterable[tuple[Text, np.ndarray]], min_count: int = 1) -> Self:
        """Sorted. Each text comes with a count for each value of its dictionary."""
        tables: list[pa.Table] = []
        for text, counts in counted:
            tables.append(pa.table({"value": text.dictionary, "count": counts}).filter(counts > 0))
            if sum(map(len, tables)) > 4 * len(tables[0]):  # seldom enough to take linear time
                tables = [_summed(name, tables)]
        common = _summed(name, tables).filter(pc.field("count") >= min_count)
        return cls(common.sort_by("value")["value"].to_pylist())

    def __len__(self) -> int:
        return len(self.values)

    def positions(self, text: Text) -> np.ndarray:
        """For each row, from 0. A value that is not here gets -1."""
        # Arrow looks up several times faster, but hashes the whole vocabulary at every call.
        if len(text.dictionary) * 8 > len(self):
            found = pc.index_in(text.dictionary, self.array).fill_null(-1).to_numpy()
        else:
            found = self._index.get_indexer(pd.Index(parsing.strings(text), object))
        return parsing.each_row(text, np.asarray(found, np.int32))

    def respelled(self, text: Text) -> Text:
        """Values that it knows in another spelling: True for 1, or 4.5 for 4,5."""
        text = self.spellings.applied_to(text)
        plain = _with_points(text.dictionary)
        if not self._numbers_spelled_otherwise and plain.equals(text.dictionary):
            return text
        is_known = self.positions(parsing.as_text(text.dictionary)) >= 0
        others = [self._numbers_spelled_otherwise.get(own, own) for own in plain.to_pylist()]
        return parsing.respelled(
            text, pc.if_else(is_known, text.dictionary, pa.array(others, pa.string()))
        )

    @cached_property
    def _numbers_spelled_otherwise(self) -> dict[str, str]:
        differs = pc.not_equal(plain := _with_points(self.array), self.array)
        return dict(
            zip(*(own.filter(differs).to_pylist() for own in (plain, self.array)), strict=True)
        )

    @cached_property
    def array(self) -> pa.Array:
        return pa.array(self.values, pa.string())

    @cached_property
    def spellings(self) -> parsing.BooleanSpellings:
        return parsing.BooleanSpellings(self.values)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values, object)


def _with_points(values: pa.Array) -> pa.Array:
    """Numbers as a plain CSV file has them. 0E-10 is how Arrow spells a decimal zero."""
    if not any(pc.any(pc.match_substring(values, mark)).as_py() for mark in (",", "E-")):
        return values
    values = pc.replace_substring_regex(values, r"^(-?\d+),0{1,2}$|^(0)E-\d+$", r"\1\2")
    return pc.replace_substring_regex(values, r"^(-?\d+),(\d\d?)$", r"\1.\2")


def with_counts(text: Text) -> tuple[Text, np.ndarray]:
    """As `Vocabulary.of` takes it."""
    return text, np.bincount(text.indices.to_numpy(), minlength=len(text.dictionary))


def check_id_count(sizes: Mapping[str, int]) -> None:
    if sum(sizes.values()) > MAX_IDS:
        raise InputError(
            f"The features have over {MAX_IDS:,} distinct values, most of them in "
            f"{max(sizes, key=sizes.__getitem__)}. Leave that out, or set data.sample."
        )


def _summed(name: str, tables: list[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(tables).group_by("value", use_threads=False)
    summed = grouped.aggregate([("count", "sum")]).rename_columns(["value", "count"])
    check_id_count({name: len(summed)})
    return summed
