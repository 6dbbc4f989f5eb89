"""What a named data set provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from sdsp.config import setting


@dataclass(frozen=True)
class Source(ABC):
    """A subclass's fields are its `data.*` settings."""

    categorical: ClassVar[tuple[str, ...]]
    numeric: ClassVar[tuple[str, ...]] = ()
    user: ClassVar[str] = "user"  # the column within which rows are not independent

    split_seed: int = setting(1, ge=0, lt=2**32)

    @abstractmethod
    def content(self) -> list[bytes]:
        """Everything the rows depend on, quick to get: the cache is keyed by its hash."""

    @abstractmethod
    def read(self) -> pd.DataFrame:
        """The feature columns, a 0/1 `label`, and `domain` as a pandas categorical."""
