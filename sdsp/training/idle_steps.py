"""What Adam with L2 does to a weight over k steps without a gradient, in closed form.

L2 is then its only gradient, and with Adam's divisor held still, weight and momentum follow

    m' = beta1 m + (1 - beta1) l2 w        w' = w - pace m'

whose k-th power is p M + q I (Cayley and Hamilton), found by squaring. The approximation is in the
divisor alone, for which the value half way through the gap stands in.
"""

import numpy as np
from numpy import float32, ndarray

from sdsp.operators.kernels import kernel
from sdsp.training.optimizer import BETAS, EPSILON

_BETA1, _BETA2 = BETAS
_BITS = 14  # after 2^14 idle steps, nothing is left to decay
_FASTEST = 10.0  # pace x l2. Far beyond it, only a growing divisor keeps Adam from diverging
_COASTING = 18  # momentum is spent after half as many steps, on average
_FADED = _BETA2 ** (np.arange(2**_BITS) / 2)  # by half steps


@kernel
def _shares(steps: int, now: int) -> tuple[float32, float32]:
    """Of the old squares and of L2's in Adam's estimate, half way through the last `steps`."""
    unbiased = 1 / (1 - _FADED[min(2 * now + 1 - steps, len(_FADED) - 1)])
    return float32(_FADED[steps] * unbiased), float32((1 - _FADED[steps]) * unbiased)


@kernel
def _pace(rate: float, old: float32, pull: float32, shares: tuple[float32, float32]) -> float32:
    return float32(rate) / (float32(np.sqrt(shares[0] * old + shares[1] * pull)) + float32(EPSILON))


@kernel
def catch_up(
    weights: ndarray,
    means: ndarray,
    squares: ndarray,
    missed: ndarray,
    now: int,
    rate: float,
    l2: float,
) -> None:
    """Row r has missed the last `missed[r]` of the `now` steps so far."""
    most = _FASTEST / l2 if l2 else np.inf
    for row in range(len(weights)):
        steps = min(missed[row], 2**_BITS - 1)
        if steps == 0:
            continue
        half, early = _FADED[steps], min(steps, _COASTING)
        half_way, coasting = _shares(steps, now), _shares(early, now - steps + early)
        for k in range(weights.shape[1]):
            w, v = np.float64(weights[row, k]), squares[row, k]
            pull = float32((l2 * w) ** 2)
            pace = min(_pace(rate, v, pull, half_way), most)
            # Old momentum is spent early in the gap, at the pace of that time.
            m = means[row, k] * float32(min(_pace(rate, v, pull, coasting), most)) / float32(pace)
            trace, p, q = 1 + _BETA1 - (1 - _BETA1) * pace * l2, 0.0, 1.0
            for bit in range(_BITS - 1, -1, -1):
                p, q = p * (p * trace + 2 * q), q * q - _BETA1 * p * p
                if steps >> bit & 1:
                    p, q = p * trace + q, -_BETA1 * p
            next_m = _BETA1 * m + (1 - _BETA1) * l2 * w
            last = p * (w - pace * next_m) + q * w
            weights[row, k], means[row, k] = last, p * next_m + q * m
            # L2's own squares: as along a straight line, but no more than a free decay would give.
            line = l2 * steps * (w * w + w * last + last * last) / 3
            free = w * w * (l2 / (1 - _BETA1) + float32(1) / float32(pace)) / 2
            squares[row, k] = half * (half * v + (1 - _BETA2) * l2 * min(line, free))
