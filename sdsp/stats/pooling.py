"""One value from those of several seeds, each judged on its own amount of rows."""

from typing import NamedTuple, Self

import numpy as np


class Pooled(NamedTuple):
    """The mean, and the parts that its variance is summed from. Seeds are the first axis."""

    mean: np.ndarray  # NaN where no seed has a value
    deviations: np.ndarray  # their squares sum to the variance that the seeds' spread shows
    moves: np.ndarray  # [seeds, ..., groups]: how far each group of users moves the mean
    seeds: np.ndarray  # how many equal ones they are worth

    @classmethod
    def of(cls, values: np.ndarray, influences: np.ndarray, weights: np.ndarray) -> Self:
        """A value that is NaN counts for nothing. With one seed, the deviations are zero."""
        weights = np.where(np.isnan(values), 0, weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = weights / weights.sum(0)
        mean, overlap = (shares * np.nan_to_num(values)).sum(0), (shares**2).sum(0)
        deviations = shares * np.nan_to_num(values - mean) / (1 - overlap).clip(min=1e-12) ** 0.5
        return cls(mean, deviations, shares[..., None] * influences, 1 / overlap)

    def averaged(self) -> "Pooled":
        """Over the last axis of the values."""
        parts = self.mean.mean(-1), self.deviations.mean(-1), self.moves.mean(-2)
        return Pooled(*parts, self.seeds.mean(-1))
