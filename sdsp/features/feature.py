"""The interface of a kind of feature.

A feature is declared by the spec, reads its column from each chunk of rows, is fitted on the
training rows, and then encodes any rows as ids, numbers or both.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.plugins import Registry

NO_ID = -1  # in an id column: an empty slot, which has no embedding
UNSEEN = "with a new or rare "  # before a feature's name, in a remark
Document = dict[str, Any]  # the content of encoder.json


class Values(NamedTuple):
    """One feature's values in some rows."""

    array: pa.Array  # as `Feature.read` returned it
    domains: np.ndarray  # each row's number of domain, or -1 for an unknown one

    def where(self, keep: np.ndarray) -> "Values":
        return Values(self.array.filter(keep), self.domains[keep])


class Encoded(NamedTuple):
    ids: np.ndarray | None = None  # [rows, embedding.slots]
    numbers: np.ndarray | None = None  # [rows, number_columns]
    weights: np.ndarray | None = None  # of the ids, as whole numbers


class Embedding(NamedTuple):
    """A table of embeddings, from which each row of data gets one vector."""

    size: int  # the table's rows
    slots: int = 1  # columns of ids
    pooled: bool = False  # the vector is the mean over the slots that do not hold NO_ID
    weighted: bool = False  # that mean has a weight for each slot
    shares: str | None = None  # the feature whose table it reads. It is then a sequence of those


@dataclass(frozen=True)
class FitContext:
    rows: int  # in all chunks together
    domains: int
    min_count: int = 1
    noted: Counter[str] = field(default_factory=Counter)  # rows worth a remark, by reason


@dataclass(frozen=True)
class Feature(ABC):
    """A subclass is a frozen dataclass. The fields that `fit` fills in have defaults."""

    registry: ClassVar[Registry[type["Feature"]]] = Registry("sdsp.features.kinds")
    kind: ClassVar[str]  # its name in the registry, and its key: data.KIND
    # The key lists columns, or maps each to the second field. None for a kind without a key.
    key_type: ClassVar[Any] = list[str]
    # Kinds lie in the arrays in this order. Saved weights depend on it, so a new kind comes last.
    position: ClassVar[int] = 100
    reads_numbers: ClassVar[bool] = False  # then NA and its like are gaps, and not values

    name: str  # of its column

    def __init_subclass__(cls, name: str) -> None:
        super().__init_subclass__()
        cls.kind = name
        Feature.registry.add(name, cls)

    @classmethod
    def declared(cls, setting: Any) -> list[Self]:
        """Unfitted features, from the value of its key."""
        entries: Iterable[Any] = setting.items() if isinstance(setting, dict) else zip(setting)
        return [cls(*entry) for entry in entries]

    @abstractmethod
    def read(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> pa.Array:
        """One value for each row. It must not need the fit."""

    @abstractmethod
    def fit(self, chunks: Iterable[Values], context: FitContext) -> Self:
        """A fitted copy, which must not depend on where the chunks were cut."""

    @abstractmethod
    def encode(self, values: Values, remarks: Counter[str] | None = None) -> Encoded:
        """No row's result may depend on another row.

        When scoring, `remarks` gets the rows that the user should hear of, by reason.
        """

    def among(self, fitted: Mapping[str, "Feature"]) -> Self:
        """Once all features are fitted, with what it takes from the others."""
        return self

    @property
    def embedding(self) -> Embedding | None:
        return None

    @property
    def number_columns(self) -> int:
        return 0

    @property
    def known_values(self) -> list[str] | None:
        """Those with an embedding of their own, if all others share one."""
        return None

    def read_to_score(self, chunk: Chunk, mapping: ColumnMapping, domains: Text) -> pa.Array:
        """As `read`, but it may use the fit to respell or refuse values."""
        return self.read(chunk, mapping, domains)

    def save(self, document: Document) -> None:
        """Its fields must be JSON values, unless a subclass overrides this and `load`."""
        document.setdefault(self.kind, []).append(dict(vars(self)))

    @classmethod
    def load(cls, document: Document) -> list[Self]:
        """All features of this kind that were saved there."""
        return [cls(**saved) for saved in document.get(cls.kind, [])]


def kinds() -> list[type[Feature]]:
    return sorted(Feature.registry.values(), key=lambda kind: kind.position)


def kinds_with_keys() -> dict[str, type[Feature]]:
    return {kind.kind: kind for kind in kinds() if kind.key_type}
