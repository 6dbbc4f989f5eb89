"""What a data set provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.columns.parsing import Text
from sdsp.config import setting
from sdsp.data.copies.hashing import RowHashes
from sdsp.data.preparation import Preparation
from sdsp.data.splits.methods import FRACTIONS
from sdsp.features.feature import Feature
from sdsp.features.kinds.categorical import Categorical
from sdsp.history.settings import HistorySettings
from sdsp.protocols.task import DEFAULT_TASK, tasks


class LabelledRows(NamedTuple):
    chunk: Chunk
    domains: Text
    labels: np.ndarray
    users: np.ndarray | None = None  # hashes
    order: np.ndarray | None = None  # what the split goes by: times, or the split's own number
    ratings: np.ndarray | None = None  # that the labels were made from
    items: np.ndarray | None = None  # hashes, if the task requires them
    weights: np.ndarray | None = None
    hashes: RowHashes | None = None  # where copies are looked for
    times: np.ndarray | None = None  # for history, or to cut a given split; NaN for a gap


@dataclass(frozen=True)
class Source(ABC):
    """A subclass's fields are its `data.*` settings."""

    split_seed: int = setting(1, ge=0, lt=2**32)
    task: str = setting(DEFAULT_TASK, task="ranking")
    common_users: bool = setting(False, task="ranking")

    # Not fields, and so not settings, unless a subclass declares them.
    user = cast(str | None, "user")
    item = cast(str | None, None)
    weight = cast(str | None, None)
    time = cast(str | None, None)
    split = "random"
    split_column = cast(str | None, None)
    fractions = cast(Sequence[float], FRACTIONS)
    rare = "merge"
    rare_rows = 0
    min_count = 1

    @property
    def preparation(self) -> Preparation:
        return tasks()[self.task].preparation_class(self)

    @property
    @abstractmethod
    def features(self) -> list[Feature]:
        """Not yet fitted."""

    @property
    def id_fields(self) -> list[str]:
        """The features that model.cross_fields can name."""
        return [feature.name for feature in self.features if isinstance(feature, Categorical)]

    def history_settings(self, times: np.ndarray, is_in_order: bool) -> HistorySettings | None:
        """Given each row's time, and whether each split follows the one before."""
        return None

    @property
    def has_attributes(self) -> bool:
        """Whether it has features beside the ids that its task requires."""
        return len(self.preparation.features) > len(self.preparation.required_ids)

    @property
    def cut_offs(self) -> list[str]:
        """When validation and test begin, if the user says so."""
        return []

    @property
    def why_split(self) -> str:
        return "that is this data set's protocol"

    @property
    def has_ratings(self) -> bool:
        return False

    @property
    def fixed_domains(self) -> list[str]:
        """In order, if they are known before the rows are read."""
        return []

    @abstractmethod
    def content(self) -> Iterable[bytes]:
        """Everything the rows depend on, quick to get: the cache is keyed by its hash."""

    @abstractmethod
    def open(
        self, dropped: Counter[str], noted: Counter[str]
    ) -> tuple[ColumnMapping | None, Iterable[LabelledRows]]:
        """The counters get, by reason, the rows that were left out and those worth a remark."""


@dataclass(frozen=True)
class BuiltIn(Source):
    """A named data set, which is small enough to be one DataFrame."""

    @abstractmethod
    def read(self) -> pd.DataFrame:
        """The features, a `user`, a 0/1 `label`, a categorical `domain` and any `rating`."""

    def open(self, dropped: Counter[str], noted: Counter[str]) -> tuple[None, list[LabelledRows]]:
        rows = self.read()
        chunk = Chunk(parsing.table_of(rows))
        ids = self.preparation.required_ids
        whole = LabelledRows(
            chunk,
            chunk.raw("domain"),
            rows.label.to_numpy(),
            users=parsing.hashes(chunk.text("user")),
            items=parsing.hashes(chunk.text(self.item)) if self.item in ids else None,
            ratings=rows.rating.to_numpy() if self.has_ratings else None,
        )
        return None, [whole]
