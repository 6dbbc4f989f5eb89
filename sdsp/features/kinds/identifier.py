"""A column of ids from a closed set, such as the items of a catalogue."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.features.feature import NO_ID, Document, Embedding, Encoded, Feature, FitContext, Values
from sdsp.features.vocabulary import Vocabulary, with_counts


@dataclass(frozen=True)
class Identifier(Feature, name="identifier"):
    """Values are numbered from 0, however rare. An unknown one gets NO_ID."""

    key_type, position = None, 40

    per_domain: bool = False  # the same value in two domains then has two ids
    vocabularies: list[Vocabulary] = field(default_factory=list)  # one, or one for each domain

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return chunk.ids(self.name)

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        held = list(chunks)
        parts = ([own.where(own.domains == d) for own in held] for d in range(context.domains))
        vocabularies = [
            Vocabulary.of(self.name, (with_counts(chunk.array) for chunk in part))
            for part in (parts if self.per_domain else [held])
        ]
        return replace(self, vocabularies=vocabularies)

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        return Encoded(ids=self.ids(values)[:, None])

    def ids(self, values: Values) -> np.ndarray:
        """[rows]. Those of one domain follow those of the one before."""
        if not self.per_domain:
            return self.vocabularies[0].positions(values.array)
        ids, starts = np.full(len(values.array), NO_ID, np.int32), np.cumsum([0, *self.sizes])
        for domain in np.flatnonzero(np.bincount(values.domains + 1)[1:]):
            own = values.domains == domain
            found = self.vocabularies[domain].positions(parsing.compact(values.array.filter(own)))
            ids[own] = np.where(found < 0, NO_ID, found + starts[domain])
        return ids

    def decode(self, ids: np.ndarray) -> pa.Array:
        return pa.chunked_array([own.array for own in self.vocabularies]).take(ids).combine_chunks()

    @property
    def sizes(self) -> list[int]:
        return list(map(len, self.vocabularies))

    @property
    def embedding(self) -> Embedding:
        return Embedding(sum(self.sizes), pooled=True)

    def save(self, document: Document) -> None:
        """One list holds the names of all such columns, and then the values of each."""
        saved, values = document.setdefault("names", []), [own.values for own in self.vocabularies]
        saved.insert(len(saved) // 2, self.name)
        saved.append(values if self.per_domain else values[0])

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        saved, found = document.get("names", []), []
        for name, values in zip(saved, saved[len(saved) // 2 :], strict=False):
            nested = isinstance(values[0], list)
            found.append(cls(name, nested, list(map(Vocabulary, values if nested else [values]))))
        return found
