"""A model's features, and where each lies in the arrays of ids and of numbers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate, dropwhile, pairwise
from typing import Self

import numpy as np

from sdsp.features.feature import NO_ID, Document, Embedding, Feature, FitContext, Values, kinds
from sdsp.features.vocabulary import check_id_count
from sdsp.history.events import Outputs
from sdsp.history.settings import HistorySettings

_HISTORY = "\0history"  # among the features' names


@dataclass
class Schema:
    features: list[Feature]
    history: HistorySettings | None = None  # its columns follow the features'

    def __post_init__(self) -> None:
        self.features = sorted(self.features, key=lambda own: (own.position, own.kind))

    def __iter__(self) -> Iterator[Feature]:
        return iter(self.features)

    @classmethod
    def fit(
        cls,
        declared: Iterable[Feature],
        chunks_of: Callable[[Feature], Iterable[Values]],
        context: FitContext,
    ) -> Self:
        fitted, sizes = {}, {}
        for feature in declared:
            fitted[feature.name] = feature.fit(chunks_of(feature), context)
            sizes[feature.name] = len(fitted[feature.name].known_values or ())
            check_id_count(sizes)
        return cls([feature.among(fitted) for feature in fitted.values()])

    @classmethod
    def load(cls, document: Document) -> Self:
        history = HistorySettings(**document["history"]) if "history" in document else None
        return cls([feature for kind in kinds() for feature in kind.load(document)], history)

    def save(self) -> Document:
        document: Document = {"vocabularies": {}, "ranges": {}}  # present even when empty
        for feature in self:
            feature.save(document)
        return document | ({"history": asdict(self.history)} if self.history else {})

    @cached_property
    def embeddings(self) -> dict[str, Embedding]:
        tables = {feature.name: table for feature in self if (table := feature.embedding)}
        if (history := self.history) and history.sequence and history.item:
            size = tables[history.item].size
            tables[_HISTORY] = Embedding(size, history.sequence, True, shares=history.item)
        return tables

    @cached_property
    def id_columns(self) -> dict[str, slice]:
        return _side_by_side({name: table.slots for name, table in self.embeddings.items()})

    @cached_property
    def weight_columns(self) -> dict[str, slice]:
        """Also in the array of ids, after all the ids."""
        slots = {name: table.slots for name, table in self.embeddings.items() if table.weighted}
        return _side_by_side(slots, sum(table.slots for table in self.embeddings.values()))

    @cached_property
    def number_columns(self) -> dict[str, slice]:
        widths = {own.name: own.number_columns for own in self if own.number_columns}
        history = {_HISTORY: self.history.number_columns} if self.history else {}
        return _side_by_side(widths | history)

    @cached_property
    def widths(self) -> tuple[int, int]:
        """The columns of ids, and of numbers."""
        slots = sum(table.slots * (1 + table.weighted) for table in self.embeddings.values())
        return slots, max((own.stop for own in self.number_columns.values()), default=0)

    @property
    def table_sizes(self) -> list[int]:
        return [0 if table.shares else table.size for table in self.embeddings.values()]

    @property
    def pooled_slots(self) -> list[int]:
        """Of each table from the first pooled one on. A plain one there is a pool of one."""
        return [
            own.slots for own in dropwhile(lambda own: not own.pooled, self.embeddings.values())
        ]

    @property
    def weighted(self) -> list[bool]:
        """For each of `pooled_slots`."""
        tables = list(self.embeddings.values())
        return [own.weighted for own in tables[len(tables) - len(self.pooled_slots) :]]

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        return {own.name: known for own in self if (known := own.known_values) is not None}

    def encode(
        self, values_of: Callable[[Feature], Values], rows: int, remarks: Counter[str] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ids and numbers, in the order of the rows. `with_room` adds history's columns."""
        if self.history:
            return self._without_history.encode(values_of, rows, remarks)
        ids = np.empty((rows, self.widths[0]), np.int32)
        numbers = np.empty((rows, self.widths[1]), np.float32)
        for feature in self:
            encoded = feature.encode(values_of(feature), remarks)
            if encoded.ids is not None:
                ids[:, self.id_columns[feature.name]] = encoded.ids
            if encoded.numbers is not None:
                numbers[:, self.number_columns[feature.name]] = encoded.numbers
            if encoded.weights is not None:
                ids[:, self.weight_columns[feature.name]] = encoded.weights
        return ids, numbers

    @cached_property
    def _without_history(self) -> "Schema":
        return Schema(self.features)

    def with_room(self, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Outputs:
        """Some results of `encode` as one, with blank columns for history."""
        spans = _side_by_side({str(n): len(ids) for n, (ids, _) in enumerate(parts)}).values()
        rows, sequence = sum(len(ids) for ids, _ in parts), self.id_columns.get(_HISTORY, slice(0))
        ids = np.full((rows, self.widths[0]), NO_ID, np.int32)
        numbers = np.zeros((rows, self.widths[1]), np.float32)
        for span, (own_ids, own_numbers) in zip(spans, parts, strict=True):
            ids[span, np.delete(np.arange(self.widths[0]), sequence)] = own_ids
            numbers[span, : own_numbers.shape[1]] = own_numbers
        return Outputs(ids, sequence.start or 0, numbers, self.number_columns[_HISTORY].start)

    def liked(self, ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """What each row adds to its user's sequence: the item's id if positive, or NO_ID."""
        if not (self.history and self.history.item):
            return np.full(len(ids), NO_ID, np.int32)
        return np.where(labels > 0.5, ids[:, self.id_columns[self.history.item].start], NO_ID)

    def random_rows(self, rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Ids and numbers that `encode` could have given."""
        ids = random.integers(1, 9, (rows, self.widths[0]), np.int32)  # for the weights
        for name, table in self.embeddings.items():
            drawn = random.integers(NO_ID * table.pooled, table.size, (rows, table.slots))
            ids[:, self.id_columns[name]] = drawn
        return ids, random.random((rows, self.widths[1]), np.float32)


def _side_by_side(widths: Mapping[str, int], first: int = 0) -> dict[str, slice]:
    edges = pairwise(accumulate(widths.values(), initial=first))
    return {name: slice(*own) for name, own in zip(widths, edges, strict=True)}
