"""What Adam with L2 does to a weight over k steps without a gradient, in closed form.

L2 is then its only gradient, and with Adam's divisor held still, weight and momentum follow

    m' = beta1 m + (1 - beta1) l2 w        w' = w - pace m'

Call that map I + N. Its k-th power is q I + p N (Cayley and Hamilton), found by squaring. The
approximation is in the divisor alone, for which the value half way through the gap stands in.
"""

import numpy as np
from numpy import float32, ndarray

from sdsp.operators.kernels import kernel
from sdsp.training.optimizer import BETAS, EPSILON

# All in float32, or Numba would widen every expression and halve its vectors.
_ONE, _TWO, _THREE, _EPSILON = map(float32, (1, 2, 3, EPSILON))
_NEW_MEAN, _NEW_SQUARE = (float32(1 - beta) for beta in BETAS)
_FASTEST = float32(10)  # pace x l2. Far beyond it, only a growing divisor keeps Adam from diverging
_BITS = 14  # after 2^14 idle steps, nothing is left to decay
_COASTING = 18  # momentum is spent after half as many steps, on average
_FADED = BETAS[1] ** (np.arange(2**_BITS) / 2)  # by half steps


@kernel
def _shares(steps: int, now: int) -> tuple[float32, float32]:
    """Of the old squares and of L2's in Adam's estimate, half way through the last `steps`."""
    unbiased = 1 / (1 - _FADED[min(2 * now + 1 - steps, len(_FADED) - 1)])
    return float32(_FADED[steps] * unbiased), float32((1 - _FADED[steps]) * unbiased)


@kernel
def _divisor(old: float32, pull: float32, shares: tuple[float32, float32]) -> float32:
    return float32(np.sqrt(shares[0] * old + shares[1] * pull * pull)) + _EPSILON


@kernel
def catch_up(
    weights: ndarray,
    means: ndarray,
    squares: ndarray,
    missed: ndarray,
    now: int,
    rate: float32,
    l2: float32,
) -> None:
    """Row r has missed the last `missed[r]` of the `now` steps so far."""
    least = rate * l2 / _FASTEST
    for row in range(len(weights)):
        steps = min(missed[row], 2**_BITS - 1)
        if steps == 0:
            continue
        half, early = float32(_FADED[steps]), min(steps, _COASTING)
        half_way, coasting = _shares(steps, now), _shares(early, now - steps + early)
        for k in range(weights.shape[1]):
            w, v = weights[row, k], squares[row, k]
            divisor = max(_divisor(v, l2 * w, half_way), least)
            pace = rate / divisor
            # Old momentum is spent early in the gap, at the pace of that time.
            m = means[row, k] * divisor / max(_divisor(v, l2 * w, coasting), least)
            determinant = _NEW_MEAN * pace * l2
            trace, p, q = -_NEW_MEAN - determinant, float32(0), _ONE
            for bit in range(_BITS - 1, -1, -1):
                p, q = p * (_TWO * q + trace * p), q * q - determinant * p * p
                if steps >> bit & 1:
                    p, q = p + q + trace * p, q - determinant * p
            change = _NEW_MEAN * (l2 * w - m)
            last = q * w - p * pace * (m + change)
            weights[row, k], means[row, k] = last, q * m + p * change
            # L2's own squares: as along a straight line, but no more than a free decay would give.
            line = l2 * float32(steps) * (w * w + w * last + last * last) / _THREE
            free = w * w * (l2 / _NEW_MEAN + divisor / rate) / _TWO
            squares[row, k] = half * (half * v + _NEW_SQUARE * l2 * min(line, free))
