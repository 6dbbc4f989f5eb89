"""What a data set provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from sdsp.config import setting
from sdsp.data import cells
from sdsp.data.cells import Text
from sdsp.data.chunk import Chunk
from sdsp.data.column_mapping import Recipe
from sdsp.data.row_hashes import RowHashes


class Labelled(NamedTuple):
    chunk: Chunk
    domains: Text
    labels: np.ndarray
    users: np.ndarray | None = None  # hashes
    order: np.ndarray | None = None  # what the split goes by: times, or the split's own number
    ratings: np.ndarray | None = None  # that the labels were made from
    items: np.ndarray | None = None  # hashes, in a ranking task
    weights: np.ndarray | None = None
    hashes: RowHashes | None = None  # where copies are looked for


@dataclass(frozen=True)
class Layout:
    """The columns that are features, and how rows become domains and splits."""

    categorical: list[str]
    numeric: list[str]
    multi_valued: dict[str, str] = field(default_factory=dict)
    recipe: Recipe | None = None  # None for a built-in set, whose numbers are scaled by range
    domains: list[str] = field(default_factory=list)  # these come first
    split: str = "random"
    min_count: int = 1
    rare_rows: int = 0
    rare: str = "merge"
    pair: tuple[str, str] | None = None  # the user and the item of a ranking task
    common_users: bool = False


@dataclass(frozen=True)
class Source(ABC):
    """A subclass's fields are its `data.*` settings."""

    split_seed: int = setting(1, ge=0, lt=2**32)
    task: str = setting("click", task="ranking")
    common_users: bool = setting(False, task="ranking")

    @property
    def ranks(self) -> bool:
        return self.task == "ranking"

    @property
    def has_attributes(self) -> bool:
        """Whether a ranking task's items have more than an id."""
        return False

    @property
    def has_ratings(self) -> bool:
        return False

    @property
    @abstractmethod
    def id_fields(self) -> list[str]:
        """The features with one value in each row."""

    @abstractmethod
    def content(self) -> Iterable[bytes]:
        """Everything the rows depend on, quick to get: the cache is keyed by its hash."""

    @abstractmethod
    def open(self, dropped: Counter[str], noted: Counter[str]) -> tuple[Layout, Iterator[Labelled]]:
        """The counters get, by reason, the rows that were left out and those worth a remark."""


@dataclass(frozen=True)
class BuiltIn(Source):
    """Small enough to be one DataFrame."""

    categorical: ClassVar[tuple[str, ...]]
    numeric: ClassVar[tuple[str, ...]] = ()
    for_ranking: ClassVar[Layout]

    @property
    def has_attributes(self) -> bool:
        return bool(self.for_ranking.categorical)

    @property
    def id_fields(self) -> list[str]:
        return list(self.categorical)

    @abstractmethod
    def read(self) -> pd.DataFrame:
        """The features, a `user`, a 0/1 `label`, a categorical `domain` and any `rating`."""

    def open(self, dropped: Counter[str], noted: Counter[str]) -> tuple[Layout, Iterator[Labelled]]:
        rows = self.read()
        chunk, domains = Chunk(cells.table_of(rows)), list(rows.domain.cat.categories)
        users = cells.hashes(chunk.text("user"))
        ratings = rows.rating.to_numpy() if self.has_ratings else None
        whole = Labelled(chunk, chunk.raw("domain"), rows.label.to_numpy(), users, None, ratings)
        layout = Layout(self.id_fields, list(self.numeric))
        if self.ranks:
            layout = replace(self.for_ranking, common_users=self.common_users)
            assert layout.pair
            whole = whole._replace(items=cells.hashes(chunk.text(layout.pair[1])), ratings=None)
        return replace(layout, domains=domains), iter([whole])
