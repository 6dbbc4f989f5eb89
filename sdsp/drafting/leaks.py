"""Columns that tell too much of the label to have been known before it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.stats.auc import auc
from sdsp.stats.means import weighted_mean

TELLING_AUC = 0.95
FEWEST_ROWS = 30
_BINS = 32


class Labels(NamedTuple):
    """The labels of the rows on which a column is judged."""

    rows: np.ndarray  # their places in the sample
    values: np.ndarray
    weights: np.ndarray

    @property
    def rarer(self) -> int:
        """The rows of the rarer label."""
        return int(min(self.values.sum(), len(self.values) - self.values.sum()))

    @property
    def rate(self) -> float:
        return float(np.average(self.values, weights=self.weights))


def leak_in(column: np.ndarray, domains: dict[str, Labels]) -> str | None:
    """Why a column of floats or codes would leak the label. It is judged within domains."""
    for name, own in domains.items():
        # Any of many domains may raise the alarm, so one with few rows must show more.
        if own.rarer >= FEWEST_ROWS and (why := _leak(column, [own], 1 / own.rarer)):
            return f"in {name}, {why}"
    small = [own for own in domains.values() if own.rarer < FEWEST_ROWS]
    return _leak(column, list(domains.values())) or _leak(column, small)


def _leak(column: np.ndarray, domains: list[Labels], margin: float = 0) -> str | None:
    if sum(own.rarer for own in domains) < FEWEST_ROWS:
        return None
    whole, sizes = (
        Labels(*map(np.concatenate, zip(*domains, strict=True))),
        [len(own.rows) for own in domains],
    )
    codes, rates = _codes(column[whole.rows]), np.repeat([own.rate for own in domains], sizes)
    scores = np.split(_held_out_means(codes, whole.values - rates, whole.weights), np.cumsum(sizes))
    aucs = [auc(own.values, each, own.weights) for own, each in zip(domains, scores, strict=False)]
    alone = weighted_mean(aucs, [own.rarer for own in domains]) or 0
    if alone >= TELLING_AUC + margin:
        return f"it alone predicts the label with AUC {alone:.2f}"
    unusual = codes != np.bincount(codes).argmax()
    if unusual.sum() >= FEWEST_ROWS:
        found, usual = np.average(
            [whole.values[unusual], rates[unusual]], 1, whole.weights[unusual]
        )
        if found >= 0.99 and usual < 0.7:
            return "nearly all the rows on which it is set are positive"
    return None


def _codes(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and len(finite := values[np.isfinite(values)]):
        edges = np.unique(np.quantile(finite, np.linspace(0, 1, _BINS), method="nearest"))
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _held_out_means(codes: np.ndarray, surprises: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, how far its value's rows in the other half lie above their domain's rate."""
    half, means = np.random.default_rng(0).random(len(codes)) < 0.5, np.empty(len(codes))
    for own in (half, ~half):
        total, mass = (
            np.bincount(codes[~own], each[~own], codes.max() + 1)
            for each in (surprises * weights, weights)
        )
        means[own] = (total / (mass + weights.mean()))[codes[own]]
    return means
