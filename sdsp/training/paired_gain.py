"""Whether one model beats another, on the rows that choose, by more than luck would give."""

from collections.abc import Collection, Sequence

import numpy as np

from sdsp.data.dataset import FEWEST_ROWS
from sdsp.stats.gain import Gain
from sdsp.stats.pooling import Pooled
from sdsp.training.results import ValidationScores


def gain_of(
    domains: Collection[int], ours: Sequence[ValidationScores], theirs: Sequence[ValidationScores]
) -> Gain:
    """The mean over some domains, and over the first seeds, as far as both have them."""
    pairs = zip(ours, theirs, strict=False)
    each = [[_paired(one, other, d) for d in domains] for one, other in pairs]
    values, weights = (np.array([[own[n] for own in row] for row in each]) for n in (0, 2))
    if ours[0].scarce:  # a handful of positives cannot show its own noise
        values[:, weights.sum(0) < FEWEST_ROWS] = np.nan
    moves = [own[1] for row in each for own in row]
    influences = np.array(np.broadcast_arrays(*moves)).reshape(*values.shape, -1)
    has_influences = bool(ours[0].influences and theirs[0].influences)
    return Gain.of(Pooled.of(values, influences, weights).averaged(), has_influences)


def _paired(
    one: ValidationScores, other: ValidationScores, domain: int
) -> tuple[float, np.ndarray, float]:
    """The gain, its influences and its weight."""
    ours, theirs = one.merits[domain], other.merits[domain]
    if ours is None or theirs is None or not (one.judges(domain) and other.judges(domain)):
        return np.nan, np.zeros(1), 0
    moves = np.zeros(1)
    if one.influences and other.influences:
        moves = np.subtract(one.influences[domain], other.influences[domain])
    return ours - theirs, moves, one.scarce[domain] if one.scarce else 1
