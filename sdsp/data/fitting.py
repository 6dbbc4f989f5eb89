"""An encoder from training rows, a chunk at a time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.data import cells
from sdsp.data.column_mapping import items_of
from sdsp.data.domains_and_splits import Assignment
from sdsp.data.encoder import Bag, Encoder, Features, Quantiles
from sdsp.data.limits import MAX_IDS, MAX_ITEMS
from sdsp.data.source import Layout
from sdsp.errors import InputError

_QUANTILES = np.linspace(0, 1, 65)
_ROWS_FOR_QUANTILES = 200_000


class _Tally:
    """Counts of values. Merged whenever the new ones outnumber the old, for linear time."""

    def __init__(self) -> None:
        self._tables: list[pa.Table] = []

    def __len__(self) -> int:
        """At least this many distinct values."""
        return len(self._tables[0]) if self._tables else 0

    def add(self, values: pa.Array, counts: np.ndarray) -> None:
        self._tables.append(pa.table({"value": values, "count": counts}).filter(counts > 0))
        if sum(map(len, self._tables)) > 4 * len(self):
            self._merge()

    def at_least(self, count: int) -> list[str]:
        self._merge()
        (table,) = self._tables
        return list(table.filter(pc.field("count") >= count).sort_by("value")["value"].to_pylist())

    def _merge(self) -> None:
        grouped = pa.concat_tables(self._tables).group_by("value", use_threads=False)
        self._tables = [grouped.aggregate([("count", "sum")]).rename_columns(["value", "count"])]


class Fitter:
    def __init__(self, layout: Layout, assignment: Assignment, noted: Counter[str]) -> None:
        self._layout, self._assignment, self._noted = layout, assignment, noted
        self._tallies = {name: _Tally() for name in [*layout.categorical, *layout.multi_valued]}
        self._slots = dict.fromkeys(layout.multi_valued, 1)
        self._numbers: dict[str, list[np.ndarray]] = {name: [] for name in layout.numeric}
        self._gaps: set[str] = set()
        self._every = -(-int((assignment.splits == 0).sum()) // _ROWS_FOR_QUANTILES)
        self._seen = 0

    def add(self, features: Features, trains: np.ndarray) -> None:
        for name, tally in self._tallies.items():
            text = features[name]
            counts = np.bincount(text.indices.to_numpy()[trains], minlength=len(text.dictionary))
            if name in self._slots:
                text, counts = self._items(name, text, counts)
            tally.add(text.dictionary, counts)
        if sum(map(len, self._tallies.values())) > MAX_IDS:
            largest = max(self._tallies, key=lambda name: len(self._tallies[name]))
            raise InputError(
                f"The features have over {MAX_IDS:,} distinct values, most of them in {largest}. "
                "Leave that out, or set data.sample."
            )
        for name, kept in self._numbers.items():
            values = features[name][trains]
            if np.isnan(values).any():
                self._gaps.add(name)
            # Counted through the whole log, so that the chunks' sizes do not matter.
            exact = self._layout.recipe is None
            kept.append(
                values if exact else values[-self._seen % self._every :: self._every].copy()
            )
        self._seen += int(trains.sum())

    def encoder(self) -> Encoder:
        layout, names = self._layout, self._assignment.names
        vocabularies = {n: tally.at_least(layout.min_count) for n, tally in self._tallies.items()}
        numbers = {name: np.concatenate(parts) for name, parts in self._numbers.items()}
        if not layout.recipe:
            ranges = {name: [float(v.min()), float(v.max())] for name, v in numbers.items()}
            return Encoder(names, vocabularies, ranges)
        return Encoder(
            names,
            vocabularies,
            {},
            {name: _quantiles(values, name in self._gaps) for name, values in numbers.items()},
            {name: Bag(mark, self._slots[name]) for name, mark in layout.multi_valued.items()},
            replace(layout.recipe, merged=self._assignment.merged),
        )

    def _items(
        self, name: str, text: cells.Text, counts: np.ndarray
    ) -> tuple[cells.Text, np.ndarray]:
        items, owners = items_of(text, self._layout.multi_valued[name])
        lengths = np.bincount(owners, minlength=len(counts)) * (counts > 0)
        self._slots[name] = min(max(self._slots[name], int(lengths.max(initial=0))), MAX_ITEMS)
        cut = f"in training with over {MAX_ITEMS} values of {name}, of which the first are used"
        self._noted[cut] += int(counts[lengths > MAX_ITEMS].sum())
        of_items = np.bincount(items.indices.to_numpy(), counts[owners], len(items.dictionary))
        return items, of_items.astype(np.int64)


def _quantiles(values: np.ndarray, has_gaps: bool) -> Quantiles:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return Quantiles([0.0], [0.5], has_gaps)
    knots, which = np.unique(np.quantile(finite, _QUANTILES, method="nearest"), return_inverse=True)
    ranks = np.bincount(which, _QUANTILES) / np.bincount(which)
    return Quantiles(knots.tolist(), ranks.tolist(), has_gaps)
