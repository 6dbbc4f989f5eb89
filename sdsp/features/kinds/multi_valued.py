"""A column with several items in each row, such as tags or a user's history."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.lists import SEPARATORS, Items
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.errors import InputError
from sdsp.features.feature import NO_ID, Document, Embedding, Encoded, Feature, FitContext, Values
from sdsp.features.list_format import PADDINGS, ROWS_TO_JUDGE, ListFormat
from sdsp.features.vocabulary import Vocabulary, with_counts

MAX_LENGTH, MAX_ITEMS = 1_000, 100_000  # kept of a list, and in a cell. docs/data.md states them
# What encoder.json means where it says nothing, as in models before format 6.
_UNSAID: dict[str, Any] = {"latest": "first", "padding": "", "weighted": False, "items_of": None}
_HEAVIEST = 2**20  # weights are kept as whole numbers, relative to a row's largest


@dataclass(frozen=True)
class MultiValued(Feature, name="multi_valued"):
    """Items are numbered as categories are, and a row gets the mean of their embeddings."""

    key_type, position = dict[str, str | ListFormat], 30

    form: ListFormat = field(default_factory=ListFormat)
    slots: int = 1
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def __post_init__(self) -> None:
        if not self.form.separator:
            raise InputError("data.multi_valued needs a separator for each column.")
        if not 1 <= self.form.length <= MAX_LENGTH:
            raise InputError(f"The length of {self.name} must be from 1 to {MAX_LENGTH:,}.")

    @classmethod
    def declared(cls, setting: Any) -> list[Self]:
        return [
            cls(n, ListFormat(own) if isinstance(own, str) else own) for n, own in setting.items()
        ]

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        lists = chunk.ids(self.name)
        long = parsing.flags(pc.greater(pc.binary_length(lists.dictionary), MAX_ITEMS))
        if long.any():
            items = Items.of(lists.dictionary.filter(long), [self.form.separator])
            long[long.copy()] = items.lengths(long.sum()) > MAX_ITEMS
            if (wrong := parsing.each_row(lists, long)).any():
                chunk.refuse(wrong, lists, f"{self.name} has over {MAX_ITEMS:,} items, from {{}}.")
        return lists

    def read_to_score(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return self.vocabulary.spellings.applied_to(self.read(chunk, mapping, domains))

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        arrays, first = (chunk.array for chunk in chunks), []
        for array in arrays:
            first.append(array)
            if sum(int((~parsing.is_empty(own)).sum()) for own in first) >= ROWS_TO_JUDGE:
                break
        form, longest = self.form.found_in(pa.chunked_array(first).combine_chunks()), [1]

        def counted() -> Iterator[tuple[Text, np.ndarray]]:
            for lists, counts in map(with_counts, chain(first, arrays)):
                items = Items.of(lists.dictionary, [form.separator])
                items = (items.with_weights() if form.weighted else items).without(
                    [form.padding or ""]
                )
                lengths = items.lengths(len(counts)) * (counts > 0)
                longest.append(int(lengths.max(initial=0)))
                context.noted[f"in training {self._cut(form.length)}"] += int(
                    counts[lengths > form.length].sum()
                )
                codes, size = items.text.indices.to_numpy(), len(items.text.dictionary)
                yield items.text, np.bincount(codes, counts[items.owners], size).astype(np.int64)

        vocabulary = Vocabulary.of(self.name, counted(), context.min_count)
        slots = min(max(longest), form.length)
        return type(self)(self.name, replace(form, length=slots), slots, vocabulary)

    def among(self, fitted: Mapping[str, Feature]) -> Self:
        if not self.form.items_of:
            return self
        return replace(self, vocabulary=Vocabulary(fitted[self.form.items_of].known_values or []))

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        lists, items = values.array, self._items(values.array.dictionary)
        lengths, owners = items.lengths(len(lists.dictionary)), items.owners
        slot = np.arange(len(owners)) - np.searchsorted(owners, owners)
        if self.form.latest == "last":
            slot -= (lengths - self.slots).clip(min=0)[owners]
        fits = (slot >= 0) & (slot < self.slots)
        ids, at = np.full((len(lengths), self.slots), NO_ID, np.int32), (owners[fits], slot[fits])
        ids[at] = self.vocabulary.positions(items.text)[fits] + 1
        if remarks is not None:
            remarks[self._cut(self.slots)] += int(
                parsing.each_row(lists, lengths > self.slots).sum()
            )
            if not len(owners):
                remarks[f"with no {self.name}"] += len(lists)
            unseen = parsing.each_row(lists, (ids == 0).any(1))
            remarks[f"with a new or rare item in {self.name}"] += int(unseen.sum())
        if not self.form.weighted:
            return Encoded(parsing.each_row(lists, ids))
        weights = np.zeros(ids.shape)
        weights[at] = items.weights[fits]
        weights *= _HEAVIEST / abs(weights).max(1, keepdims=True).clip(min=1e-300)
        whole = weights.round().astype(np.int32)
        return Encoded(parsing.each_row(lists, ids), weights=parsing.each_row(lists, whole))

    @property
    def embedding(self) -> Embedding:
        size, form = len(self.vocabulary) + 1, self.form
        return Embedding(size, self.slots, True, bool(form.weighted), form.items_of)

    @property
    def known_values(self) -> list[str]:
        return self.vocabulary.values

    def save(self, document: Document) -> None:
        document.setdefault("vocabularies", {})[self.name] = self.vocabulary.values
        form = self.form
        more = {key: own for key, usual in _UNSAID.items() if (own := vars(form)[key]) != usual}
        saved = [form.separator, self.slots, *filter(None, [more])]
        document.setdefault("bags", {})[self.name] = saved

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        known = document["vocabularies"]
        return [
            cls(
                name,
                ListFormat(mark, slots, **_UNSAID | dict(*more)),
                slots,
                Vocabulary(known[name]),
            )
            for name, (mark, slots, *more) in document.get("bags", {}).items()
        ]

    def _items(self, cells: pa.Array) -> Items:
        """In any form: what no known item has in it is a separator, a bracket or a weight."""
        free = self._marks_in_no_item
        separators = dict.fromkeys([self.form.separator, *(m for m in SEPARATORS if m in free)])
        items = Items.of(cells, separators, brackets="[" in free)
        if self.form.weighted or ":" in free:
            items = items.with_weights()
        return items.without([self.form.padding or "", *self._unknown_paddings])

    @cached_property
    def _marks_in_no_item(self) -> set[str]:
        known = self.vocabulary.array
        marks = (m for m in f"{SEPARATORS}:" if not pc.any(pc.match_substring(known, m)).as_py())
        opens = pc.any(pc.match_substring_regex(known, r"^\[[^\]]*$")).as_py()
        return {*marks, *"[" * (not opens)}

    @cached_property
    def _unknown_paddings(self) -> list[str]:
        known = self.vocabulary.positions(parsing.as_text(pa.array(PADDINGS))) >= 0
        return [value for value, is_known in zip(PADDINGS, known, strict=True) if not is_known]

    def _cut(self, length: int) -> str:
        return f"with over {length} items in {self.name}, of which the {self.form.latest} are used"
