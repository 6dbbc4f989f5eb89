"""Domains with too few rows to stand alone, and the blend with which a model starts."""

import numpy as np

from sdsp.data.dataset import Dataset
from sdsp.models.blend import MOST_LENDERS, Blend
from sdsp.tasks.click.base_rates import Counts

_HALF_OWN = 200  # with so many training rows of its rarer label, a borrower's own output is half


def training_counts(data: Dataset, included: np.ndarray) -> Counts:
    """A lone row does not count: it may be a held-out one, moved to give batches its domain."""
    train = data.splits["train"]
    several = included & (train.rows.counts > 1)
    return Counts.of(train).only(several if several.any() else included)


def first_blend(
    data: Dataset, counts: Counts, borrows: np.ndarray, first_outputs: np.ndarray
) -> Blend:
    """Given what the untrained backbone puts out, every domain starts at its base rate."""
    able = counts.rows * ~borrows
    able = able if able.any() else counts.rows
    largest = np.argsort(-able, kind="stable")[:MOST_LENDERS]
    shares = np.zeros(len(able))
    shares[largest] = able[largest] / able[largest].sum()
    rarer = data.splits["train"].rarer_label
    own = np.append(np.where(borrows, rarer / (rarer + _HALF_OWN), 1), 0)[:, None]
    factors = own * np.eye(len(able) + 1, len(able)) + (1 - own) * shares
    rates = np.append(counts.drawn_to(counts.pooled()), counts.pooled())
    return Blend(factors, rates - factors @ first_outputs)
