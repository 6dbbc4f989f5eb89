"""The test that a training makes as it runs: is a gain more than luck?

It uses the same influences as `intervals`, but must decide from one seed, and without scipy, which
training does not need. Its standard error steers choices and is never reported.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sdsp.stats.pooling import Pooled

_FALSE_ALARMS = 0.04  # of runs. The noise is only estimated, so this is under the 5% promised
_LEAST_GAIN = 0.001  # no second model is worth less


class Gain(NamedTuple):
    """NaN where the rows cannot tell."""

    mean: float
    error: float = np.nan
    groups: int = 0  # of users, that the standard error rests on

    @classmethod
    def of(cls, pooled: Pooled, has_influences: bool) -> "Gain":
        """The spread of the seeds adds to the luck of the users, which errs on the safe side."""
        moves, seeds = pooled.moves.sum(0), len(pooled.deviations)
        error = (np.square(pooled.deviations).sum() + np.square(moves).sum()) ** 0.5
        error = error if has_influences or seeds > 1 else np.nan
        return cls(float(pooled.mean), float(error), int(np.count_nonzero(moves)) or seeds)

    def is_sure(self, tries: int) -> bool:
        """As the best of so many comparisons (Bonferroni), by Student's t."""
        z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(tries, 1))
        # Fisher's expansion of the t quantile, to its first term.
        t = z + (z**3 + z) / (4 * max(self.groups - 1, 1))
        return bool(self.mean - t * self.error > _LEAST_GAIN)
