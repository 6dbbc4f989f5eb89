"""Calling each of a family of effects, with the false discovery rate held."""

import numpy as np

from sdsp.stats.intervals import Estimates

VERDICTS = ("helps", "hurts", "negligible", "undecided", "undefined")


def verdicts(effects: Estimates, margin: float, rate: float) -> np.ndarray:
    """An effect that is surely inside the margin is negligible, even if it is surely not zero."""
    size, defined = np.abs(effects.mean), np.isfinite(effects.mean)
    # Of the two one-sided tests, the one against the nearer edge of the margin decides.
    one_sided = np.where(size < margin, effects.p_values(margin - size) / 2, 1)
    small = _discoveries(one_sided, defined, rate)
    real = _discoveries(np.where(small, 1, effects.p_values()), defined, rate)
    cases = [real & (effects.mean > 0), real, small, defined]
    return np.select(cases, VERDICTS[:-1], VERDICTS[-1])


def _discoveries(p_values: np.ndarray, tested: np.ndarray, rate: float) -> np.ndarray:
    """By Benjamini and Hochberg's procedure. An effect with no interval counts as a test."""
    from scipy.stats import false_discovery_control  # a second that most commands need not wait

    found = np.zeros(np.shape(tested), bool)
    found[tested] = false_discovery_control(np.nan_to_num(p_values[tested], nan=1)) < rate
    return found
