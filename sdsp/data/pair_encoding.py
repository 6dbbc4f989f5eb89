"""From a ranking task's rows to arrays on disk: pairs of a user and an item, and attributes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.data import cells
from sdsp.data.chunk import key_of
from sdsp.data.column_mapping import Recipe, items_of
from sdsp.data.dataset import ATTRIBUTES, SPLITS
from sdsp.data.domains_and_splits import LEFT_OUT, Assignment
from sdsp.data.encoder import NO_ITEM, Encoder, Names
from sdsp.data.limits import MAX_ITEMS
from sdsp.data.source import Layout
from sdsp.errors import InputError


def write_pairs(folder: Path, layout: Layout, found: Assignment, table: pa.Table) -> Encoder:
    """Everything is sorted by name, so the order of the rows changes nothing."""
    assert layout.pair
    kept = found.domains != LEFT_OUT
    domains, splits = found.domains[kept].astype(np.int64), found.splits[kept]
    table = table.filter(kept).unify_dictionaries()
    (users, user_names), (bare, item_names) = (_sorted(table[name]) for name in layout.pair)
    # The same id in two domains is two items.
    keys, items = np.unique(domains * len(item_names) + bare, return_inverse=True)
    item_domains, bare = np.divmod(keys, len(item_names))
    sizes = np.bincount(item_domains, minlength=len(found.names))

    for number, split in enumerate(SPLITS):
        own = np.flatnonzero(splits == number)
        own = own[np.lexsort([items[own], users[own], domains[own]])]
        parts: dict[str, np.ndarray] = {
            "ids": np.column_stack([users[own], items[own]]).astype(np.int32),
            "numbers": np.empty((len(own), 0), np.float32),
            "labels": np.ones(len(own), np.float32),
            "counts": np.bincount(domains[own], minlength=len(sizes)),
        }
        if split != "train":
            parts["users"] = users[own].astype(np.int32)
        for part, array in parts.items():
            np.save(folder / f"{split}.{part}.npy", array)

    attributes = _Attributes(item_domains, np.bincount(items, splits == 0), layout.min_count)
    for name in [*layout.categorical, *layout.multi_valued]:
        values = _of_items(name, table[name], items, item_names.take(bare))
        attributes.add(values, layout.multi_valued.get(name))
    np.save(folder / f"{ATTRIBUTES}.npy", np.column_stack(attributes.columns).astype(np.int32))

    by_domain = [item_names.take(own).to_pylist() for own in np.split(bare, sizes.cumsum()[:-1])]
    names = Names(*layout.pair, user_names.to_pylist(), by_domain)
    recipe = layout.recipe and _for_scoring(layout.recipe, layout.pair, found.merged)
    return Encoder(found.names, {}, {}, recipe=recipe, names=names)


def _for_scoring(recipe: Recipe, pair: tuple[str, str], merged: list[str]) -> Recipe:
    """Without the side tables' attributes, which the catalogue has."""
    needed = {key_of(name) for name in (recipe.domain, *pair)}
    sides = (
        replace(side, columns={n: own for n, own in side.columns.items() if key_of(n) in needed})
        for side in recipe.joins
    )
    return replace(recipe, merged=merged, joins=[side for side in sides if side.columns])


def _sorted(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each row's place among the values in use, and those."""
    text = column.combine_chunks()
    used = text.dictionary.take(pc.unique(text.indices)).unique().sort()
    places = pc.index_in(text.dictionary, used).fill_null(-1).to_numpy()
    return cells.each_row(text, places).astype(np.int64), used


def _of_items(name: str, column: pa.ChunkedArray, items: np.ndarray, ids: pa.Array) -> cells.Text:
    """One value for each item. A row may leave it out, but not give another."""
    codes, values = _sorted(column)
    given, own = (values.to_numpy(zero_copy_only=False) != "")[codes], np.zeros(len(ids), np.int64)
    np.maximum.at(own, items, codes)
    if (differs := given & (codes != own[items])).any():
        row = differs.argmax()
        one, other = (values[code].as_py()[:80] for code in (codes[row], own[items[row]]))
        raise InputError(
            f"In ranking, a feature describes an item, but {name} is both {one!r} and {other!r} "
            f"for the item {ids[items[row]].as_py()[:80]!r}. Take it out of the features."
        )
    return pa.DictionaryArray.from_arrays(own.astype(np.int32), values)


class _Attributes:
    """Each item's rows in a table of embeddings: its own, then its attributes' in its domain."""

    def __init__(self, domains: np.ndarray, training_rows: np.ndarray, min_count: int) -> None:
        self._domains, self._training_rows, self._min_count = domains, training_rows, min_count
        self.columns, self._used = [np.arange(len(domains))], len(domains)

    def add(self, text: cells.Text, separator: str | None) -> None:
        values, owners = items_of(text, separator or cells.LIST_JOINT)
        slot = np.arange(len(owners)) - np.searchsorted(owners, owners)
        fits, (codes, _) = slot < MAX_ITEMS, _sorted(pa.chunked_array([values]))
        slots = np.full((len(text.dictionary), slot[fits].max(initial=-1) + 1), NO_ITEM)
        slots[owners[fits], slot[fits]] = codes[fits]
        slots = cells.each_row(text, slots)
        items, places = np.nonzero(slots != NO_ITEM)
        keys = self._domains[items] * len(values) + slots[items, places]
        distinct, numbers = np.unique(keys, return_inverse=True)
        common = np.bincount(numbers, self._training_rows[items]) >= self._min_count
        slots[items, places] = np.where(common[numbers], self._used + numbers, NO_ITEM)
        self.columns.append(slots)
        self._used += len(distinct)
