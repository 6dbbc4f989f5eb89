"""A column with several items in each row, such as tags."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.errors import InputError
from sdsp.features.feature import NO_ID, Document, Embedding, Encoded, Feature, FitContext, Values
from sdsp.features.vocabulary import Vocabulary, with_counts

MAX_ITEMS = 16  # of one row; later ones are not used. docs/data.md states it


@dataclass(frozen=True)
class MultiValued(Feature, name="multi_valued"):
    """Items are numbered as categories are, and a row gets the mean of their embeddings."""

    key_type, position = dict[str, str], 30

    separator: str = "|"
    slots: int = 1
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def __post_init__(self) -> None:
        if not self.separator:
            raise InputError("data.multi_valued needs a separator for each column.")

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return chunk.ids(self.name)

    def read_to_score(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return self.vocabulary.spellings.applied_to(self.read(chunk, mapping, domains))

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        longest = [1]
        cut = (
            f"in training with over {MAX_ITEMS} values of {self.name}, of which the first are used"
        )

        def counted() -> Iterator[tuple[Text, np.ndarray]]:
            for lists, counts in (with_counts(chunk.array) for chunk in chunks):
                items, owners = self._items(lists)
                lengths = np.bincount(owners, minlength=len(counts)) * (counts > 0)
                longest.append(int(lengths.max(initial=0)))
                context.noted[cut] += int(counts[lengths > MAX_ITEMS].sum())
                uses = np.bincount(items.indices.to_numpy(), counts[owners], len(items.dictionary))
                yield items, uses.astype(np.int64)

        vocabulary = Vocabulary.of(self.name, counted(), context.min_count)
        return replace(self, slots=min(max(longest), MAX_ITEMS), vocabulary=vocabulary)

    def encode(self, values: Values) -> Encoded:
        items, owners = self._items(values.array)
        slot = np.arange(len(owners)) - np.searchsorted(owners, owners)
        fits = slot < self.slots
        ids = np.full((len(values.array.dictionary), self.slots), NO_ID, np.int32)
        ids[owners[fits], slot[fits]] = self.vocabulary.positions(items)[fits] + 1
        return Encoded(ids=parsing.each_row(values.array, ids))

    @property
    def embedding(self) -> Embedding:
        return Embedding(len(self.vocabulary) + 1, self.slots, pooled=True)

    @property
    def known_values(self) -> list[str]:
        return self.vocabulary.values

    def save(self, document: Document) -> None:
        document.setdefault("vocabularies", {})[self.name] = self.vocabulary.values
        document.setdefault("bags", {})[self.name] = [self.separator, self.slots]

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        return [
            cls(name, separator, slots, Vocabulary(document["vocabularies"][name]))
            for name, (separator, slots) in document.get("bags", {}).items()
        ]

    def _items(self, lists: Text) -> tuple[Text, np.ndarray]:
        """The items of each distinct list, and for each the position of its list."""
        joined = pc.replace_substring(lists.dictionary, self.separator, parsing.LIST_SEPARATOR)
        split = pc.split_pattern(joined, parsing.LIST_SEPARATOR)
        items, owners = parsing.as_text(split.flatten()), pc.list_parent_indices(split).to_numpy()
        present = ~parsing.is_empty(items)
        return items.filter(present), owners[present]
