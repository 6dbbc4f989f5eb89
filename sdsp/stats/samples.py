"""One quantity as several seeds measured it. The difference of two is paired by seed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sdsp.stats.intervals import ERROR_RATE, GROUPS, Estimates
from sdsp.stats.verdicts import verdicts
from sdsp.wording import amount


@dataclass(frozen=True, eq=False)
class Sample:
    """Its interval covers the test users too if every seed has its influences."""

    by_seed: Mapping[int, float] = field(default_factory=dict)
    influences: Mapping[int, np.ndarray] = field(default_factory=dict)  # by seed: [GROUPS]
    groups: int = GROUPS  # of users, that the influences rest on

    @classmethod
    def of(cls, by_seed: Mapping[int, float | None]) -> "Sample":
        """Without the seeds that have no value."""
        return cls({s: own for s, own in by_seed.items() if own is not None and np.isfinite(own)})

    def __len__(self) -> int:
        return len(self.by_seed)

    def __sub__(self, other: "Sample | float") -> "Sample":
        if not isinstance(other, Sample):
            shifted = {seed: value - other for seed, value in self.by_seed.items()}
            return Sample(shifted, self.influences, self.groups)
        seeds = [seed for seed in self.by_seed if seed in other.by_seed]
        both = self.influences.keys() & other.influences.keys()
        return Sample(
            {seed: self.by_seed[seed] - other.by_seed[seed] for seed in seeds},
            {seed: self.influences[seed] - other.influences[seed] for seed in both},
            max(self.groups, other.groups),
        )

    def __str__(self) -> str:
        return amount(self.mean, self.half_width, signed=True)

    @cached_property
    def estimate(self) -> Estimates:
        if self.by_seed and self.by_seed.keys() <= self.influences.keys():
            pairs = [(np.array(own), self.influences[seed]) for seed, own in self.by_seed.items()]
            return Estimates.of(pairs, np.array(self.groups))
        values = self.by_seed.values() or [np.nan]
        return Estimates.of([(np.array(own), np.zeros(1)) for own in values], np.array(GROUPS))

    @property
    def mean(self) -> float:
        return float(self.estimate.mean)

    @property
    def half_width(self) -> float:
        """Of the 95% interval; NaN under two seeds."""
        return float(self.estimate.half_width())

    def columns(self, name: str) -> dict[str, float]:
        mean, half = self.mean, self.half_width
        return {name: mean, f"{name}_low": mean - half, f"{name}_high": mean + half}


def signs(samples: Iterable[Sample], margin: float = 0.0) -> np.ndarray:
    """Their `verdicts` as one family: +1 for "helps", -1 for "hurts", and otherwise 0."""
    calls = verdicts(Estimates.stack([own.estimate for own in samples]), margin, ERROR_RATE)
    return np.asarray((calls == "helps").astype(int) - (calls == "hurts"))


def sides(samples: Iterable[Sample], bound: float) -> np.ndarray:
    """+1 where a mean is surely above the bound, -1 where surely below, and otherwise 0."""
    return signs(own - bound for own in samples)


def holm_p_values(samples: Iterable[Sample]) -> np.ndarray:
    """For readers who want the family-wise error rate held. No verdict rests on them."""
    from statsmodels.stats.multitest import multipletests  # only the paper's tables wait for it

    p_values = Estimates.stack([own.estimate for own in samples]).p_values()
    if (tested := np.isfinite(p_values)).any():
        p_values[tested] = multipletests(p_values[tested], method="holm")[1]
    return p_values
