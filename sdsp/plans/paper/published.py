"""What the paper printed."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.data.dataset import DataSummary


@cache
def _values() -> dict[tuple[str, str, str], float]:
    table = pd.read_csv(Path(__file__).with_suffix(".csv"), comment="#", keep_default_na=False)
    return dict(table.set_index(["data", "model", "quantity"]).value)


@dataclass(frozen=True)
class Published:
    name: str | None  # of one of the paper's three data sets
    data: DataSummary

    def value(self, quantity: str, model: str = "") -> float:
        """NaN if the paper has none."""
        return _values().get((self.name or "", model, quantity), np.nan)

    @property
    def comparable(self) -> bool:
        """Whether the data is the paper's in full."""
        ours = len(self.data.domains), sum(self.data.rows["train"])
        return ours == (self.value("domains"), self.value("training_rows"))

    def to_match(self, quantity: str, model: str = "") -> float:
        """The value that a result should reach. NaN on other data than the paper's."""
        return self.value(quantity, model) if self.comparable else np.nan

    @property
    def label(self) -> str:
        return "published" if self.comparable else "published (not comparable)"

    @property
    def notes(self) -> list[str]:
        if self.comparable or not self.name:
            return []
        return [
            f"Not comparable with the published values: this data has "
            f"{sum(self.data.rows['train']):,} training rows in {len(self.data.domains)} domains, "
            f"and the paper's has {self.value('training_rows'):,.0f} in {self.value('domains'):g}."
        ]
