"""What a task decides about its data: which rows count, how they are split and encoded."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sdsp.columns.mapping import ColumnMapping
from sdsp.data.column_store import ColumnStore
from sdsp.data.dataset import Split
from sdsp.features.feature import Feature
from sdsp.features.schema import Schema

if TYPE_CHECKING:
    from sdsp.data.sources.source import Source
    from sdsp.data.splits.assigner import AssignedRows

RowArrays = dict[str, np.ndarray]
"""Those arrays of `LabelledRows` that the log has, with `domains` as numbers."""


class Preparation(ABC):
    """Loading calls its methods in the order in which they stand here."""

    sources: ClassVar[Mapping[str, type["Source"]]] = {}  # its own versions of named data sets
    needs_both_labels: ClassVar[bool] = True  # if not, a log without labels is all positives
    finds_copies: ClassVar[bool] = True

    def __init__(self, source: "Source") -> None:
        self.source = source

    def check(self) -> None:  # noqa: B027
        """Refuses the data.* settings that the task cannot use."""

    @property
    def required_ids(self) -> list[str]:
        """Columns of ids without which a row is left out."""
        return []

    @property
    def features(self) -> list[Feature]:
        """Those to read from the log."""
        return self.source.features

    def select(self, rows: RowArrays, names: list[str], dropped: Counter[str]) -> np.ndarray:
        """Whether each row counts. `names` are the domains', and `dropped` gets the reasons."""
        return np.ones(len(rows["labels"]), bool)

    @abstractmethod
    def split(self, rows: RowArrays, names: list[str], noted: Counter[str]) -> np.ndarray:
        """Each row's position in `SPLITS`."""

    @abstractmethod
    def describe_split(self, rows: RowArrays, splits: np.ndarray) -> str:
        """A sentence on which split was used, and why."""

    @abstractmethod
    def write(
        self, folder: Path, rows: "AssignedRows", columns: ColumnStore, noted: Counter[str]
    ) -> Schema:
        """Fits the features, and writes SPLIT.PART.npy with the rows grouped by domain."""

    def mapping_to_score(self, mapping: ColumnMapping) -> ColumnMapping:
        """What a saved model keeps of it."""
        return mapping

    @abstractmethod
    def caveats(self, splits: dict[str, Split], names: list[str], noted: Counter[str]) -> list[str]:
        """What a reader must know of the data before trusting a score."""
