"""Whether one model beats another on validation rows by more than luck would give."""

from collections.abc import Collection, Sequence

import numpy as np

from sdsp.stats.gain import Gain
from sdsp.training.results import ValidationScores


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
    return Gain.of(gains, each)
