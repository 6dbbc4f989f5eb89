"""Ranking data: distinct pairs of a user and an item, and the items' attributes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import key_of
from sdsp.columns.mapping import ColumnMapping
from sdsp.data.column_store import ColumnStore
from sdsp.data.dataset import ATTRIBUTES, SPLITS, Split
from sdsp.data.preparation import Preparation, RowArrays
from sdsp.data.splits.assigner import LEFT_OUT, AssignedRows
from sdsp.data.splits.by_column import column_split, how_validation_is_cut
from sdsp.data.splits.methods import FRACTIONS
from sdsp.errors import InputError
from sdsp.features.feature import NO_ID, Feature, FitContext, Values
from sdsp.features.kinds.categorical import Categorical
from sdsp.features.kinds.identifier import Identifier
from sdsp.features.kinds.multi_valued import MultiValued
from sdsp.features.list_format import ListFormat
from sdsp.features.schema import Schema
from sdsp.tasks.ranking import interactions
from sdsp.tasks.ranking.catalogue import user_and_item
from sdsp.tasks.ranking.movielens import MovieLensByGenre

_ONE_ITEM = ListFormat(parsing.LIST_SEPARATOR, padding="", weighted=False)


class RankingPreparation(Preparation):
    sources: ClassVar = {"movielens": MovieLensByGenre}
    needs_both_labels = False
    finds_copies = False  # one row of each pair is kept, which leaves none

    def check(self) -> None:
        user, item = self.source.user, self.source.item
        if not (user and item) or key_of(user) == key_of(item):
            raise InputError("data.task=ranking needs two columns, data.user and data.item.")
        if taken := {user, item} & {"rank", "score"}:
            raise InputError(f"Top items have a column {min(taken)} of their own. Rename yours.")
        for feature in self.source.features:
            if not isinstance(feature, Categorical | MultiValued):
                raise InputError(
                    f"Ranking takes no data.{feature.kind}. An item's attributes are categorical "
                    f"or multi-valued: put the numbers in bands, or set data.{feature.kind}=[]."
                )
        if self.source.weight:
            raise InputError("Ranking takes no data.weight: it counts a user's item once.")
        if self.source.cut_offs or tuple(self.source.fractions) != FRACTIONS:
            raise InputError(
                "Ranking splits each user's rows 7:1:2, with no other fractions or dates."
            )
        if self.source.split == "user":
            raise InputError("Ranking splits each user's rows, so data.split cannot be user.")

    @property
    def required_ids(self) -> list[str]:
        return [name for name in (self.source.user, self.source.item) if name]

    @property
    def features(self) -> list[Feature]:
        return [*map(Identifier, self.required_ids, (False, True)), *self._attributes]

    @property
    def _attributes(self) -> list[Feature]:
        pair = set(map(key_of, self.required_ids))
        return [feature for feature in self.source.features if key_of(feature.name) not in pair]

    def select(self, rows: RowArrays, names: list[str], dropped: Counter[str]) -> np.ndarray:
        kept = interactions.first_positives(_with_hashed_domains(rows, names), dropped)
        if self.source.common_users:
            counts = interactions.domains_per_user(rows["users"][kept], rows["domains"][kept])
            dropped["of users who are not in every domain"] += int((counts < len(names)).sum())
            kept[np.flatnonzero(kept)] = counts == len(names)
        return kept

    def split(self, rows: RowArrays, names: list[str], noted: Counter[str]) -> np.ndarray:
        if self.source.split == "files":
            splits = rows["order"]
        elif column := self.source.split_column:
            splits = column_split(rows["order"], column, partial(self._validates, rows, names))
        else:
            hashed = _with_hashed_domains(rows, names)
            splits = interactions.within_user_split(hashed, self.source.split_seed)
        unseen = interactions.unseen_items(rows["users"], rows["items"], rows["domains"])
        unranked = (unseen == 0) & (splits > 0)
        noted["in training, since their user has met the whole domain"] += int(unranked.sum())
        return np.where(unranked, 0, splits)

    def _validates(self, rows: RowArrays, names: list[str], training: np.ndarray) -> np.ndarray:
        """The last fifth of each user's training rows, so that every user keeps one."""
        own = {name: array[training] for name, array in rows.items() if name != "order"}
        if "times" in own:
            own["order"] = np.nan_to_num(own["times"])
        hashed = _with_hashed_domains(own, names)
        return np.asarray(interactions.within_user_split(hashed, self.source.split_seed) == 2)

    def describe_split(self, rows: RowArrays, splits: np.ndarray) -> str:
        source = self.source
        if source.split_column:
            cut = how_validation_is_cut(rows["order"], source.time, rows.get("times"))
            return f"Each user's rows are split as the column {source.split_column} says.{cut}"
        how = {"time": f"7:1:2 by {source.time}", "files": "by their files"}
        said = how.get(source.split, "7:1:2 at random")
        return f"Each user's rows are split {said}, since {source.why_split}."

    def write(
        self, folder: Path, rows: AssignedRows, columns: ColumnStore, noted: Counter[str]
    ) -> Schema:
        """Everything is sorted by name, so the order of the rows changes nothing."""
        kept = rows.domains != LEFT_OUT
        domains, splits = rows.domains[kept], rows.splits[kept]

        def values_of(feature: Feature) -> Values:
            chunks = [array.filter(kept[span]) for array, span in columns.chunks(feature.name)]
            return Values(pa.chunked_array(chunks).combine_chunks(), domains)

        # Held-out users and items get ids too, since they are ranked.
        context = FitContext(len(domains), len(rows.names))
        values = {feature.name: values_of(feature) for feature in self.features[:2]}
        schema = Schema.fit(self.features[:2], lambda own: [values[own.name]], context)
        ids, numbers = schema.encode(lambda own: values[own.name], len(domains))
        for number, split in enumerate(SPLITS):
            own = np.flatnonzero(splits == number)
            own = own[np.lexsort([ids[own, 1], ids[own, 0], domains[own]])]
            parts: dict[str, np.ndarray] = {
                "ids": ids[own],
                "numbers": numbers[own],
                "labels": np.ones(len(own), np.float32),
                "counts": np.bincount(domains[own], minlength=len(rows.names)),
            }
            for part, array in (parts | ({"users": ids[own, 0]} if number else {})).items():
                np.save(folder / f"{split}.{part}.npy", array)

        items = user_and_item(schema)[1]
        per_item = [
            (own, _per_item(own, values_of(own), ids[:, 1], items)) for own in self._attributes
        ]
        tables = self._embedding_rows(per_item, np.bincount(ids[:, 1], splits == 0))
        np.save(folder / f"{ATTRIBUTES}.npy", np.column_stack(list(tables)).astype(np.int32))
        return schema

    def _embedding_rows(
        self, attributes: list[tuple[Feature, Values]], training_rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Each item's rows in one table: its own, then its attributes' in its domain."""
        yield np.arange(used := len(training_rows))
        for feature, values in attributes:
            if not isinstance(feature, MultiValued):  # so that an empty value gets no embedding
                feature = MultiValued(feature.name, _ONE_ITEM)
            feature = feature.fit([values], FitContext(len(values.array), values.domains[-1] + 1))
            slots = feature.encode(values).ids
            assert slots is not None
            items, places = np.nonzero(slots != NO_ID)
            keys = values.domains[items] * feature.embedding.size + slots[items, places]
            distinct, numbers = np.unique(keys, return_inverse=True)
            common = np.bincount(numbers, training_rows[items]) >= self.source.min_count
            slots[items, places] = np.where(common[numbers], used + numbers, NO_ID)
            yield slots[:, : places.max(initial=-1) + 1]
            used += len(distinct)

    def mapping_to_score(self, mapping: ColumnMapping) -> ColumnMapping:
        """Without the side tables' attributes, which the catalogue has."""
        needed = set(map(key_of, [mapping.domain, *self.required_ids]))
        sides = (
            replace(side, columns={n: v for n, v in side.columns.items() if key_of(n) in needed})
            for side in mapping.joins
        )
        return replace(mapping, joins=[side for side in sides if side.columns])

    def caveats(self, splits: dict[str, Split], names: list[str], noted: Counter[str]) -> list[str]:
        return interactions.caveats(splits, names)


def _with_hashed_domains(rows: RowArrays, names: list[str]) -> RowArrays:
    """So that a domain's split depends on its name, and not on which others there are."""
    return rows | {"domains": pd.util.hash_array(np.array(names, object))[rows["domains"]]}


def _per_item(feature: Feature, values: Values, item_ids: np.ndarray, items: Identifier) -> Values:
    """One value for each item. A row may leave it out, but not give another."""
    column = Identifier(feature.name).fit([values], FitContext(len(item_ids), 1))
    codes, own = column.ids(values), np.zeros(sum(items.sizes), np.int32)
    np.maximum.at(own, item_ids, codes)  # the empty value sorts first
    if (differs := ~parsing.is_empty(values.array) & (codes != own[item_ids])).any():
        row = differs.argmax()
        one, other = column.decode(np.array([codes[row], own[item_ids[row]]])).to_pylist()
        raise InputError(
            f"In ranking, a feature describes an item, but {feature.name} is both {one[:80]!r} and "
            f"{other[:80]!r} for the item {items.decode(item_ids[[row]])[0].as_py()[:80]!r}. "
            "Take it out of the features."
        )
    domains = np.repeat(np.arange(len(items.sizes)), items.sizes)
    return Values(pa.DictionaryArray.from_arrays(own, column.vocabularies[0].array), domains)
