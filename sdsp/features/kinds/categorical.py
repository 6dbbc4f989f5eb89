"""A column with one category or id in each row."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.features.feature import (
    UNSEEN,
    Document,
    Embedding,
    Encoded,
    Feature,
    FitContext,
    Values,
)
from sdsp.features.vocabulary import Vocabulary, with_counts


@dataclass(frozen=True)
class Categorical(Feature, name="categorical"):
    """Value i of the vocabulary has the id i + 1. All other values share the id 0."""

    position = 0

    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return mapping.category(chunk, self.name, domains)

    def read_to_score(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> Text:
        return self.vocabulary.respelled(self.read(chunk, mapping, domains))

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        counted = (with_counts(chunk.array) for chunk in chunks)
        return replace(self, vocabulary=Vocabulary.of(self.name, counted, context.min_count))

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        positions = self.vocabulary.positions(values.array)
        if remarks is not None:
            remarks[UNSEEN + self.name] += int(np.count_nonzero(positions < 0))
        return Encoded(ids=positions[:, None] + 1)

    @property
    def embedding(self) -> Embedding:
        return Embedding(len(self.vocabulary) + 1)

    @property
    def known_values(self) -> list[str]:
        return self.vocabulary.values

    def save(self, document: Document) -> None:
        document.setdefault("vocabularies", {})[self.name] = self.vocabulary.values

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        saved, multi_valued = document["vocabularies"], document.get("bags", {})
        return [cls(name, Vocabulary(saved[name])) for name in saved if name not in multi_valued]
