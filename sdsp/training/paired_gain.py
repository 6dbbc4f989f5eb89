"""Whether one model beats another on validation rows by more than luck would give."""

from collections.abc import Collection, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sdsp.training.results import ValidationScores

_FALSE_ALARMS = 0.04  # of runs. The noise is only estimated, so this is under the 5% promised
_LEAST_GAIN = 0.001  # no second model is worth less


class Gain(NamedTuple):
    """NaN where the rows cannot tell."""

    mean: float
    error: float = np.nan
    groups: int = 0  # of users, that the standard error rests on

    def is_sure(self, tries: int) -> bool:
        """As the best of so many comparisons (Bonferroni), by Student's t."""
        z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(tries, 1))
        t = z + (z**3 + z) / (4 * max(self.groups - 1, 1))
        return bool(self.mean - t * self.error > _LEAST_GAIN)


def gain_of(
    domains: Collection[int], ours: Sequence[ValidationScores], theirs: Sequence[ValidationScores]
) -> Gain:
    """The mean over some domains, and over paired seeds."""
    pairs = list(zip(ours, theirs, strict=True))
    merits = np.array([[[own.merits[d] for d in domains] for own in pair] for pair in pairs], float)
    gains = (merits[:, 0] - merits[:, 1]).mean(1)
    if not all(own.judges(d) for own in (*ours, *theirs) for d in domains):
        return Gain(float(gains.mean()))
    each = [
        np.subtract(one.influences[d], other.influences[d])
        for one, other in pairs
        if one.influences and other.influences
        for d in domains
    ]
    moves = np.mean(each, 0) if each else np.zeros(1)
    between_seeds = gains.var(ddof=1) / len(gains) if len(gains) > 1 else 0 if each else np.nan
    error = (between_seeds + np.square(moves).sum()) ** 0.5
    return Gain(float(gains.mean()), float(error), int(np.count_nonzero(moves)) or len(gains))
