"""Columns that tell too much of the label to have been known before it."""

import numpy as np
import pandas as pd

from sdsp.training.metrics import auc

_TELLING_AUC = 0.95
_FEWEST_ROWS = 30
_BINS = 32


def leak_in(values: np.ndarray, labels: np.ndarray, domains: np.ndarray) -> str | None:
    """Why, given a column as floats or as codes."""
    if min(labels.sum(), (1 - labels).sum()) < _FEWEST_ROWS:
        return None
    if values.dtype.kind == "f":
        edges = np.unique(
            np.quantile(values[np.isfinite(values)], np.linspace(0, 1, _BINS), method="nearest")
        )
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    # Within domains, or a column that only names a domain of few clicks would count.
    rates = pd.Series(labels).groupby(domains).transform("mean").to_numpy()
    alone = auc(labels, _held_out_rates(values, labels)) or 0
    if alone >= _TELLING_AUC > (auc(labels, rates) or 0):
        return f"it alone predicts the label with AUC {alone:.2f}"
    codes, _ = pd.factorize(values)
    unusual = codes != np.bincount(codes).argmax()
    if (
        unusual.sum() >= _FEWEST_ROWS
        and labels[unusual].mean() >= 0.99
        and rates[unusual].mean() < 0.7
    ):
        return f"it is set on {unusual.sum():,} rows, and nearly all of them are positive"
    return None


def _held_out_rates(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, its value's positive rate in the other half of the rows."""
    codes, distinct = pd.factorize(values)
    half, rates = np.random.default_rng(0).random(len(labels)) < 0.5, np.empty(len(labels))
    for own in (half, ~half):
        positives = np.bincount(codes[~own], labels[~own], len(distinct)) + labels.mean()
        rates[own] = (positives / (np.bincount(codes[~own], minlength=len(distinct)) + 1))[
            codes[own]
        ]
    return rates
