"""Telling copied rows from separate events that happen to look alike.

A row's outcome is its label and its weight, and its context is every other column. Rows with one
context are copies when two things hold. The context recurs far more often than its columns'
frequencies explain. And its rows agree in the label far more often than separate events would,
which guards against any dependence between columns that the first test misses.
"""

import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.arrays import joint_hash
from sdsp.data.copies.hashing import RowHashes
from sdsp.data.copies.recurrence import Columns, RecurrenceModel

_SAMPLED_ROWS, _SAMPLED_CELLS = 100_000, 5_000_000
# Contexts are judged in bands, by how many repeats chance predicts. Past the last, none is a copy.
_BANDS = np.array([0.001, 0.01, 0.1, 0.5, 2])
_EXCESS_IN_A_BAND, _EXCESS = 2, 2.5
_FEWEST_PAIRS, _FEWEST_CONTEXTS = 10, 30
_MOST_READINGS = 10  # times that a whole log may have been exported into one file
_MOST_PAIRS = 50  # that one context counts for
_CROWD = 50  # so many rows of a context, with both labels among them, are separate events


class CopyFinder:
    """Holds twelve bytes for each row. Its columns wait in a scratch file."""

    def __init__(self, scratch: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._contexts, self._outcomes = list[np.ndarray](), list[np.ndarray]()
        self._names: list[list[str]] = []

    def add(self, rows: RowHashes) -> None:
        self._contexts.append(rows.contexts)
        self._outcomes.append(rows.outcomes)
        self._names.append(list(rows.columns))
        for column in rows.columns.values():
            self._file.write(column.data)

    def repeats(
        self, kept: np.ndarray, labels: np.ndarray, domains: np.ndarray
    ) -> "RepeatedRows | None":
        """Among the kept rows, whose labels and domains these are. None if there are hardly any."""
        hashes = np.concatenate(self._contexts)[kept]
        distinct = 1 + np.count_nonzero(np.diff(np.sort(hashes)))
        if distinct < _FEWEST_CONTEXTS or distinct == len(hashes):
            return None
        contexts, firsts = _numbered(hashes)
        del hashes
        places, count = np.flatnonzero(kept), len(contexts)
        names = sorted({name for own in self._names for name in own})
        size = min(count, _SAMPLED_ROWS, _SAMPLED_CELLS // len(names))
        drawn = np.random.default_rng(0).choice(count, size, replace=False)
        parts = [part for part, _ in self._columns(names, np.sort(places[drawn]))]
        order = drawn.argsort().argsort()
        sample = {name: np.concatenate([part[name] for part in parts])[order] for name in names}
        chance = RecurrenceModel(sample, ~pd.Index(contexts[drawn]).duplicated())
        sampled = np.bincount(contexts[drawn], minlength=distinct)
        expected = np.empty(distinct, np.float32)
        for columns, span in self._columns(names, places[firsts]):
            expected[span] = count * chance.of(columns, sampled[span], 0.1 / count**2)
        outcomes = np.concatenate(self._outcomes)[kept]
        return RepeatedRows(contexts, expected, outcomes, labels, domains)

    def _columns(self, names: list[str], rows: np.ndarray) -> Iterator[tuple[Columns, slice]]:
        """Of these sorted rows, a chunk at a time, with where it lies among them."""
        self._file.seek(0)
        start = 0
        for own, size in zip(self._names, map(len, self._contexts), strict=True):
            span = slice(*rows.searchsorted([start, start + size]))
            at, start = rows[span] - start, start + size
            read = {name: np.frombuffer(self._file.read(4 * size), np.uint32)[at] for name in own}
            yield dict.fromkeys(names, np.zeros(len(at), np.uint32)) | read, span


class _Pairs(NamedTuple):
    """Counts of the pairs of rows that share a context, for each band."""

    found: np.ndarray
    by_chance: np.ndarray
    mixed: np.ndarray  # those with both labels
    if_separate: np.ndarray  # how many would be mixed if they were separate events

    @property
    def are_many(self) -> np.ndarray:
        return np.asarray(self.found > _EXCESS_IN_A_BAND * self.by_chance)

    @property
    def agree(self) -> np.ndarray:
        return np.asarray(_EXCESS_IN_A_BAND * self.mixed <= self.if_separate)


class RepeatedRows:
    def __init__(
        self,
        contexts: np.ndarray,
        expected: np.ndarray,
        outcomes: np.ndarray,
        labels: np.ndarray,
        domains: np.ndarray,
    ) -> None:
        """`expected` has, for each context, the further rows that chance would give it."""
        self.distinct, self._expected = len(expected), expected[contexts]
        # The rest is only about the rows whose context recurs.
        self._rows = rows = np.flatnonzero((np.bincount(contexts) > 1)[contexts])
        self._contexts, firsts = _numbered(contexts[rows])
        self._labels = labels[rows] > 0
        self._kinds = joint_hash(contexts[rows].astype(np.uint64), outcomes[rows])
        rates = np.bincount(domains, labels) / np.bincount(domains).clip(min=1)
        self._mixing = (2 * rates * (1 - rates))[domains[rows[firsts]]]
        self._bands = _BANDS.searchsorted(self._expected[rows[firsts]])
        sizes, positives = self._counted(np.ones(len(rows), bool))
        self._bands[(sizes >= _CROWD) & (positives > 0) & (positives < sizes)] = len(_BANDS)

    def within(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that copy an earlier one, and the row that each copies."""
        kinds, firsts = _numbered(self._kinds)
        originals = np.where(self._suspects(self._overall), firsts[kinds], np.arange(len(kinds)))
        # A log that was read twice has every row an even number of times, however common it is.
        times = np.gcd.reduce(np.bincount(kinds)) if len(kinds) == len(self._expected) else 1
        if 1 < times <= _MOST_READINGS:
            order = kinds.argsort(kind="stable")
            originals[order] = originals[order[::times]].repeat(times)
        is_copy = originals != np.arange(len(kinds))
        return self._rows[is_copy], self._rows[originals[is_copy]]

    def across(self, own: np.ndarray, others: np.ndarray) -> int:
        """How many of the rows `own` copy one of `others`. Both are masks."""
        suspects = self._suspects(self._pairs(own, others))
        kinds, earlier = (self._kinds[suspects & mask[self._rows]] for mask in (own, others))
        return int(pd.Index(kinds).isin(earlier).sum())

    def _suspects(self, pairs: _Pairs) -> np.ndarray:
        """For each row, whether the pairs of its band are copies."""
        chosen = pairs.are_many & pairs.agree
        found, by_chance, mixed, if_separate = (own[chosen].sum() for own in pairs)
        # A band with too many pairs but mixed labels shows that the model of chance is off.
        # The labels must then give more evidence in the other bands.
        refuted = self._overall.found[self._overall.are_many & ~self._overall.agree].sum()
        margin = _FEWEST_PAIRS * (refuted >= _FEWEST_PAIRS)
        chosen &= found >= _EXCESS * by_chance + _FEWEST_PAIRS
        chosen &= if_separate >= _EXCESS * mixed + margin
        return np.asarray(np.append(chosen, False)[self._bands][self._contexts])

    @cached_property
    def _overall(self) -> _Pairs:
        every = np.ones(len(self._expected), bool)
        return self._pairs(every, every)

    def _pairs(self, own: np.ndarray, others: np.ndarray) -> _Pairs:
        sizes, positives = self._counted(own[self._rows])
        other_sizes, other_positives = self._counted(others[self._rows])
        twice = 1 + (own is others)  # within one set, each pair is met from both ends
        pairs = sizes * (other_sizes - (own is others)) / twice
        mixed = positives * (other_sizes - other_positives) + (sizes - positives) * other_positives
        counted, expected = pairs.clip(max=_MOST_PAIRS), self._expected[own]
        return _Pairs(
            _by_band(self._bands, counted),
            _by_band(_BANDS.searchsorted(expected), expected) * others.mean() / twice,
            _by_band(self._bands, counted * mixed / twice / pairs.clip(min=1)),
            _by_band(self._bands, counted * self._mixing),
        )

    def _counted(self, mask: np.ndarray) -> list[np.ndarray]:
        """Each context's rows in the mask, and their positives."""
        return [np.bincount(self._contexts, own) for own in (mask, mask & self._labels)]


def _by_band(bands: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(bands, values, len(_BANDS))[: len(_BANDS)]


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each value, in the order they appear, and where each first does."""
    order = values.argsort()  # a hash table of millions is slower and larger
    starts = np.flatnonzero(np.append(True, np.diff(values[order]) != 0))
    firsts = np.minimum.reduceat(order, starts)
    is_first = np.zeros(len(values), bool)
    is_first[firsts] = True
    numbers = np.empty(len(values), np.int32)
    numbers[order] = (is_first.cumsum(dtype=np.int32)[firsts] - 1).repeat(
        np.diff(starts, append=len(values))
    )
    return numbers, np.flatnonzero(is_first)
