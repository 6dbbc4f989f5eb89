"""Calling each of a family of effects, with the false discovery rate held."""

from collections.abc import Callable

import numpy as np

from sdsp.stats.intervals import Estimates

VERDICTS = ("helps", "hurts", "negligible", "undecided", "undefined")


def verdicts(effects: Estimates, margin: float, rate: float) -> np.ndarray:
    """An effect that is surely inside the margin is negligible, even if it is surely not zero."""
    size, defined = np.abs(effects.mean), np.isfinite(effects.mean)
    tests = int(defined.sum())
    # Two one-sided tests at one level are one interval at twice that level.
    small = _discoveries(lambda level: size + effects.half_width(2 * level) < margin, tests, rate)
    real = _discoveries(lambda level: (size > effects.half_width(level)) & ~small, tests, rate)
    cases = [real & (effects.mean > 0), real, small, defined]
    return np.select(cases, VERDICTS[:-1], VERDICTS[-1])


def _discoveries(rejected_at: Callable[[float], np.ndarray], tests: int, rate: float) -> np.ndarray:
    """Benjamini and Hochberg's procedure, for tests that have intervals but no p-values."""
    count, found = tests, rejected_at(rate)
    while 0 < found.sum() < count:
        count = int(found.sum())
        found = rejected_at(rate * count / tests)
    return found
