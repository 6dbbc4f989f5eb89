"""A column of numbers in a named data set, scaled as the paper scales it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.features.feature import Document, Encoded, Feature, FitContext, Values


@dataclass(frozen=True)
class MinMax(Feature, name="min_max"):
    """The lowest training value becomes 0, and the highest 1. It takes no gaps."""

    key_type, position, reads_numbers = None, 10, True

    low: float = 0.0
    high: float = 1.0

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> pa.Array:
        if (wrong := ~np.isfinite(numbers := chunk.numbers(self.name))).any():
            problem = f"with {{}}, {self.name} holds a value that is not a number."
            chunk.refuse(wrong, chunk.text(self.name), problem)
        return pa.array(numbers)

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        numbers = np.concatenate([chunk.array.to_numpy() for chunk in chunks])
        return replace(self, low=float(numbers.min()), high=float(numbers.max()))

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        scaled = (values.array.to_numpy() - self.low) / (self.high - self.low or 1)
        return Encoded(numbers=scaled[:, None])

    @property
    def number_columns(self) -> int:
        return 1

    def save(self, document: Document) -> None:
        document.setdefault("ranges", {})[self.name] = [self.low, self.high]

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        return [cls(name, *saved) for name, saved in document["ranges"].items()]
