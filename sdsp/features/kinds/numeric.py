"""A column of numbers, of any scale and distribution."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.features.feature import Document, Encoded, Feature, FitContext, Values

_QUANTILES = np.linspace(0, 1, 65)
_SAMPLED_ROWS = 200_000


@dataclass(frozen=True)
class Numeric(Feature, name="numeric"):
    """A number becomes its rank among the training values, from 0 to 1, and a gap becomes 0.5."""

    position, reads_numbers = 20, True

    quantiles: list[float] = field(default_factory=lambda: [0.0])
    ranks: list[float] = field(default_factory=lambda: [0.5])
    has_gaps: bool = False  # then a second column flags them

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> pa.Array:
        return pa.array(chunk.numbers(self.name))

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        step, seen, has_gaps, parts = -(-context.rows // _SAMPLED_ROWS), 0, False, []
        for numbers in (chunk.array.to_numpy() for chunk in chunks):
            has_gaps |= bool(np.isnan(numbers).any())
            parts.append(numbers[-seen % step :: step].copy())  # counted through all chunks
            seen += len(numbers)
        sample = np.concatenate(parts)
        if not len(finite := sample[np.isfinite(sample)]):
            return replace(self, has_gaps=has_gaps)
        found = np.quantile(finite, _QUANTILES, method="nearest")
        quantiles, which = np.unique(found, return_inverse=True)
        ranks = np.bincount(which, _QUANTILES) / np.bincount(which)
        return type(self)(self.name, quantiles.tolist(), ranks.tolist(), has_gaps)

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        gaps = np.isnan(numbers := values.array.to_numpy())
        if remarks is not None:
            low, high = self.quantiles[0], self.quantiles[-1]
            # With a heavy tail the range is wide, and says little about small values.
            least = max(2 * low - high, low / 2) if low >= 0 else 2 * low - high
            far = (numbers < least) | (numbers > 2 * high - low)
            if gaps.all() or not self.has_gaps:  # some gaps are no news where training had them
                remarks[f"with no {self.name}"] += int(gaps.sum())
            remarks[f"whose {self.name} is far outside the training range"] += int(far.sum())
        ranks = np.where(gaps, 0.5, np.interp(numbers, self.quantiles, self.ranks))
        return Encoded(numbers=np.column_stack([ranks, gaps]) if self.has_gaps else ranks[:, None])

    @property
    def number_columns(self) -> int:
        return 1 + self.has_gaps

    def save(self, document: Document) -> None:
        saved = [self.quantiles, self.ranks, self.has_gaps]
        document.setdefault("quantiles", {})[self.name] = saved

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        return [cls(name, *saved) for name, saved in document.get("quantiles", {}).items()]
