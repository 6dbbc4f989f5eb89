"""Tests over seeds. A sample is a Series by seed, so the difference of two is paired."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from sdsp.stats.intervals import ERROR_RATE
from sdsp.wording import amount

MARGIN = 0.001  # the least gain in AUC that the paper calls significant
Verdict = Literal["reproduced", "not reproduced", "undecided"]


class Claim(NamedTuple):
    claim: str
    verdict: Verdict
    evidence: str


def half_width(sample: pd.Series) -> float:
    """Of the 95% interval of the mean; NaN under two seeds."""
    return float(stdtrit(sample.count() - 1, 1 - ERROR_RATE / 2) * sample.sem())


def summary(name: str, sample: pd.Series) -> dict[str, float]:
    mean, half = sample.mean(), half_width(sample)
    return {name: mean, f"{name}_low": mean - half, f"{name}_high": mean + half}


def text(sample: pd.Series) -> str:
    return amount(sample.mean(), half_width(sample), signed=True)


def p_values(samples: Sequence[pd.Series]) -> np.ndarray:
    """Two-sided t-tests of a zero mean, with Holm's correction for there being several."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = [np.abs(np.float64(own.mean())) / own.sem() for own in samples]
    raw = 2 * stdtr([own.count() - 1 for own in samples], -np.array(t))
    raw[[own.count() > 1 and not own.dropna().any() for own in samples]] = 1
    order = np.argsort(raw)[: np.isfinite(raw).sum()]
    adjusted = np.full(len(samples), np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))


def sides(samples: Sequence[pd.Series], of: float = 0.0) -> np.ndarray:
    """+1 where a mean is surely above `of`, -1 where it is surely below, and otherwise 0."""
    shifted = [own - of for own in samples]
    return np.where(p_values(shifted) < ERROR_RATE, np.sign([own.mean() for own in shifted]), 0)


def verdict(holds: object, fails: object) -> Verdict:
    return "reproduced" if holds else "not reproduced" if fails else "undecided"


def all_gain(gains: Sequence[pd.Series], claimed: float = np.nan) -> Verdict:
    """They hold if all are surely gains, and fail if one is surely less than was claimed."""
    least = claimed if claimed > MARGIN else MARGIN
    return verdict((sides(gains) > 0).all(), (sides(gains, least) < 0).any())
