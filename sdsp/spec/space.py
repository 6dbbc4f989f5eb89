"""The values a search may give one key."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Choices:
    choices: list[Any]

    @property
    def extremes(self) -> Sequence[Any]:
        """If these are valid, all values are."""
        return self.choices

    @property
    def countable(self) -> Sequence[Any]:
        return self.choices

    def __contains__(self, value: object) -> bool:
        return value in self.choices

    def __str__(self) -> str:
        return json.dumps(self.choices)


@dataclass(frozen=True)
class Range:
    """Both ends are included. Integer ends make it a range of integers."""

    low: int | float
    high: int | float
    log: bool = False

    @property
    def extremes(self) -> Sequence[Any]:
        return [self.low, self.high]

    @property
    def countable(self) -> Sequence[Any]:
        """Every integer, but of a real range only the ends."""
        if isinstance(self.low, int) and isinstance(self.high, int):
            return range(self.low, self.high + 1)
        return self.extremes

    def rounded(self, value: float) -> float:
        """To a few digits, so that the value a table shows is the value that was trained."""
        narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        short = float(f"{value:.{3 + round(math.log10(narrowness))}g}")
        return min(max(short, self.low), self.high)

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + (" (log)" if self.log else "")


Dimension = Choices | Range
Space = dict[str, Dimension]
# These decide which other keys apply, so a search draws them first.
BRANCHING_KEYS = ("model.backbone", "selection.method")
