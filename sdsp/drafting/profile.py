"""One pass over a log: its domains in full, and an even sample of its rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import PATH_NAMES, Chunk, key_of, name_and_type
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.numbers import Marks, Numbers
from sdsp.data.limits import MAX_FEATURES
from sdsp.data.sources.source import LabelledRows
from sdsp.data.sources.table import TableSource
from sdsp.data.splits.assigner import LEFT_OUT, MOVED, Assigner
from sdsp.drafting import names
from sdsp.drafting.leaks import Labels
from sdsp.errors import InputError

_MOST_SAMPLED_CELLS, _MOST_SAMPLED_LIST_BYTES = 3_000_000, 2**24
_STARS = set(np.arange(0, 5.5, 0.5))


@dataclass(frozen=True)
class Profile:
    table: TableSource
    mapping: ColumnMapping
    domains: pd.DataFrame  # rows and positive_rate
    sample: dict[str, parsing.Text]  # of the columns that every file has
    labels: np.ndarray  # the sample's
    sampled_domains: np.ndarray
    weights: np.ndarray
    is_copy: np.ndarray
    parts: np.ndarray  # each one's place in SPLITS if the split is given, and otherwise 0
    unusable: dict[str, str]  # the other columns, and why
    dropped: dict[str, int]
    noted: dict[str, int]
    marks: dict[str, Marks]  # of each column's numbers, by its key
    declared: dict[str, str]  # the types that the files give, likewise

    def numbers(self, name: str) -> Numbers:
        return Numbers(self.sample[name].dictionary, self.marks[key_of(name)])

    @property
    def rows(self) -> int:
        return int(self.domains.rows.sum())

    @property
    def is_sampled(self) -> bool:
        return len(self.labels) < self.rows

    @cached_property
    def by_domain(self) -> dict[str, Labels]:
        """Without copies, by which any column of many values would predict the label."""
        rows = np.flatnonzero(~self.is_copy)
        groups = pd.Series(rows).groupby(self.sampled_domains[rows]).indices
        return {
            self.domains.index[domain]: Labels(own, self.labels[own], self.weights[own])
            for domain, own in ((domain, rows[places]) for domain, places in groups.items())
        }

    def is_filled(self, name: str) -> np.ndarray:
        """For each row of the sample."""
        return parsing.each_row(self.sample[name], ~parsing.is_gap(self.sample[name].dictionary))

    def read_again(self, **changes: Any) -> Iterator[LabelledRows]:
        """Every row of the log, under these changes to its settings."""
        table = replace(self.table, allow_copies=True, **changes)  # no need to hash every column
        return _labelled(table, self.mapping, Counter(), Counter())

    def repeats(self, name: str) -> float:
        """The share of rows whose value an earlier row has, which a sample of rows would hide."""
        if not self.is_sampled:
            values = self.sample[name].to_pandas()
            return float(values[values != ""].duplicated().mean())
        # So take every row, for a sample of the values.
        one_in = max(self.rows // len(self.labels), 1)
        found = (parsing.hashes(rows.chunk.text(name)) for rows in self.read_again())
        return float(
            pd.Series(np.concatenate([h[h % one_in == 0] for h in found])).duplicated().mean()
        )


def profile_of(table: TableSource) -> Profile:
    mapping = table.mapping()
    table = replace(table, positive_above=_threshold(table, mapping))
    dropped, noted, sampler = Counter[str](), Counter[str](), _Sampler()
    assigner = Assigner(table, mapping, dropped, noted)
    parts = []
    for rows in _labelled(table, mapping, dropped, noted):
        parts += [rows.order] if rows.order is not None else []
        assigner.add(rows._replace(users=None))
        sampler.add(rows.chunk)
    found = assigner.finish()
    kept = found.domains != LEFT_OUT
    weights = np.ones(len(kept), np.float32) if found.weights is None else found.weights
    sizes, positives, mass = (
        np.bincount(found.domains[kept], own)
        for own in (None, (found.labels * weights)[kept], weights[kept])
    )
    index = pd.Index(found.names, name="domain")
    sample, at = sampler.finish(kept)
    return Profile(
        table,
        mapping,
        pd.DataFrame({"rows": sizes, "positive_rate": positives / mass}, index),
        sample,
        found.labels[at],
        found.domains[at],
        weights[at].astype(float),
        np.isin(at, found.copies),
        np.concatenate(parts)[at] if parts else np.zeros(len(at), np.int8),
        sampler.unusable,
        dict(+dropped),
        {reason: rows for reason, rows in noted.items() if rows and reason != MOVED},
        sampler.marks,
        sampler.declared,
    )


class _Sampler:
    """Keeps every nth row as text, and doubles n whenever it holds too much."""

    def __init__(self) -> None:
        self.unusable: dict[str, str] = {}
        self._spelling: dict[str, str] = {}  # each column's first name, by its key
        self._parts: list[tuple[np.ndarray, dict[str, parsing.Text]]] = []  # rows, and columns
        self.marks: dict[str, Marks] = {}
        self.declared: dict[str, str] = {}
        self._every, self._seen, self._list_bytes = 1, 0, 0

    def add(self, chunk: Chunk) -> None:
        nested = [field.name for field in chunk.table.schema if not parsing.is_flat(field.type)]
        self.unusable |= dict.fromkeys(nested, "it is nested")
        flat = [name_and_type(name)[0] for name in chunk.table.column_names if name not in nested]
        for name, column in zip(chunk.table.column_names, chunk.table.columns, strict=True):
            if kind := "list" if parsing.is_list(column.type) else name_and_type(name)[1]:
                self.declared[key_of(name)] = kind
            # Long cells, such as vectors, fill the sample sooner.
            self._list_bytes += max(column.nbytes - 64 * len(column), 0)
        while self._list_bytes > _MOST_SAMPLED_LIST_BYTES * self._every:
            self._thin()
        flat += [key for key in chunk.from_path if key not in PATH_NAMES and not chunk.has_own(key)]
        named = {key_of(name): name for name in flat if key_of(name)}
        self._spelling = named | self._spelling
        for key, name in named.items():
            marks = chunk.marks_of(name)  # a draft is the time to ask about 1.049
            self.marks.setdefault(
                key, marks._replace(doubts_point=chunk.is_text and not marks.decimal)
            )
        rows = np.arange(self._seen, self._seen + len(chunk))
        self._seen += len(chunk)
        chunk = chunk.where(keep := rows % self._every == 0)
        # Compact, since a side table's lists can take gigabytes when spelled out in every row.
        columns = {key: parsing.compact(chunk.text(name)) for key, name in named.items()}
        self._parts.append((rows[keep], columns))
        while sum(len(at) * (len(own) + 1) for at, own in self._parts) > _MOST_SAMPLED_CELLS:
            self._thin()

    def _thin(self) -> None:
        self._every *= 2
        self._parts = [_where(at % self._every == 0, at, own) for at, own in self._parts]

    def finish(self, kept: np.ndarray) -> tuple[dict[str, parsing.Text], np.ndarray]:
        """The columns that every file has, in the sampled rows that are kept, and those rows."""
        positions, parts = zip(*self._parts, strict=True)
        common = [key for key in parts[0] if all(key in part for part in parts)]
        lacking = (name for key, name in self._spelling.items() if key not in common)
        self.unusable |= dict.fromkeys(lacking, "some files lack it")
        whole = {
            self._spelling[key]: pa.chunked_array([part[key] for part in parts]).combine_chunks()
            for key in common
        }
        at = np.concatenate(positions)
        at, sample = _where(kept[at], at, whole)
        return sample, at


def _where(
    keep: np.ndarray, rows: np.ndarray, columns: dict[str, parsing.Text]
) -> tuple[np.ndarray, dict[str, parsing.Text]]:
    return rows[keep], {key: parsing.compact(text.filter(keep)) for key, text in columns.items()}


def _labelled(
    table: TableSource, mapping: ColumnMapping, dropped: Counter[str], noted: Counter[str]
) -> Iterator[LabelledRows]:
    required = [name for name in (table.domain, table.label, table.weight) if name]
    for chunk, part in table.chunks(mapping, required, dropped, noted):
        if chunk.table.num_columns > MAX_FEATURES:
            raise InputError(f"{chunk.origin} has over {MAX_FEATURES:,} columns.")
        yield table.labelled(chunk, mapping, part, dropped)


def _threshold(table: TableSource, mapping: ColumnMapping) -> float | None:
    """The data.positive_above for one to five stars. For other ratings, the user must set it."""
    if table.positive_above is not None:
        return table.positive_above
    for chunk, _ in table.chunks(mapping, [table.domain, table.label], Counter(), Counter()):
        values = chunk.text(table.label).dictionary
        numbers = set(Numbers(values, chunk.marks).values[~parsing.is_gap(values)])
        # Zeros are the sign of a count, which three would cut in the wrong place.
        stars = _STARS if names.mentions(table.label, names.RATING) else _STARS - {0}
        return 3 if numbers <= stars and max(numbers, default=0) > 3 else None
    return None
