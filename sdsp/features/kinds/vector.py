"""A column with a fixed count of numbers in each row, such as a pretrained embedding."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.lists import vectors_of
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.errors import InputError
from sdsp.features.feature import Encoded, Feature, FitContext, Values

MAX_WIDTH = 4_096  # docs/data.md states it
_SAMPLED_ROWS = 20_000
_MOST_DEVIATIONS, _FAR = 5, 10
_WIDTH_OF_FULL_SCALE = 16  # a wider one is scaled down, or it would drown the other features


@dataclass(frozen=True)
class Vector(Feature, name="vector"):
    """Each number is standardised. An empty cell gets the training mean."""

    position = 40

    means: list[float] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)

    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> pa.Array:
        raw = chunk.raw(self.name)
        if parsing.is_list(raw.type) and pa.types.is_floating(raw.type.field(0).type):
            vectors = raw.cast(pa.list_(pa.float32()))  # many times faster than through text
        else:
            text = chunk.text(self.name)
            vectors = vectors_of(text.dictionary).take(text.indices)
        lengths = _lengths(vectors)
        width = len(self.means) or int(lengths[(lengths > 0).argmax()] if len(lengths) else 0)
        owners = np.arange(len(lengths)).repeat(lengths)
        problems = {
            f"has over {MAX_WIDTH:,} numbers": lengths > MAX_WIDTH,
            f"does not have {width:,} numbers like the others": (lengths > 0) & (lengths != width),
            "holds more than finite numbers": np.bincount(
                owners[~np.isfinite(_numbers(vectors))], minlength=len(lengths)
            ),
        }
        for problem, wrong in problems.items():
            if wrong.any():
                row = int((wrong > 0).argmax())
                value = str(raw[row].as_py())[:80]
                raise InputError(
                    f"{chunk.place_of(row)}: the vector {self.name} {problem}: {value}"
                )
        return vectors

    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        step, seen, parts = -(-context.rows // _SAMPLED_ROWS), 0, []
        for vectors in (chunk.array for chunk in chunks):
            parts.append(vectors.take(np.arange(-seen % step, len(vectors), step)))
            seen += len(vectors)
        sample = pa.concat_arrays(parts)
        if not (width := int(_lengths(sample).max(initial=0))):
            raise InputError(f"The vector {self.name} is empty in the training rows.")
        rows = self._rows(sample, width).astype(float)
        deviations = np.where(np.ptp(rows, axis=0) > 0, rows.std(0), 1)
        return replace(self, means=rows.mean(0).tolist(), deviations=deviations.tolist())

    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        width, is_filled = len(self.means), _lengths(values.array) > 0
        means, deviations = np.array([self.means, self.deviations], np.float32)
        scores = (self._rows(values.array, width) - means) / deviations
        if remarks is not None:
            remarks[f"with no {self.name}"] += int((~is_filled).sum())
            far = (abs(scores) > _FAR).any(1)
            remarks[f"whose {self.name} is far outside the training range"] += int(far.sum())
        numbers = np.zeros((len(is_filled), width), np.float32)
        scale = min(_WIDTH_OF_FULL_SCALE / width, 1) ** 0.5
        numbers[is_filled] = scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) * scale
        return Encoded(numbers=numbers)

    @property
    def number_columns(self) -> int:
        return len(self.means)

    def _rows(self, vectors: pa.Array, width: int) -> np.ndarray:
        """Those that are not empty."""
        if others := set(np.unique(_lengths(vectors)).tolist()) - {0, width}:
            raise InputError(f"The vector {self.name} has both {width} and {min(others)} numbers.")
        return _numbers(vectors).reshape(-1, width)


def _lengths(vectors: pa.Array) -> np.ndarray:
    return np.asarray(pc.list_value_length(vectors).fill_null(0))


def _numbers(vectors: pa.Array) -> np.ndarray:
    return np.asarray(vectors.flatten().to_numpy(zero_copy_only=False))
