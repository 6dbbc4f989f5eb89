"""Weighted means, and how far groups of rows move one."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

RowWeights = np.ndarray | None


def weighted_mean(values: Sequence[float | None], masses: Sequence[float]) -> float | None:
    """Over the values that are defined."""
    known = [(value, mass) for value, mass in zip(values, masses, strict=True) if value is not None]
    return fmean(*zip(*known, strict=True)) if known else None


def mean_influence(
    values: np.ndarray, groups: np.ndarray, count: int, weights: RowWeights = None
) -> np.ndarray:
    """How far each group's rows move the mean."""
    shares = (
        np.full(len(values), 1 / (len(values) or 1)) if weights is None else weights / weights.sum()
    )
    return np.bincount(groups, (values - values @ shares) * shares, count)
