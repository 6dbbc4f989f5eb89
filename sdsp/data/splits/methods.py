"""Splits into training, validation and test rows, as the numbers 0, 1 and 2."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pandas as pd

FRACTIONS = (0.8, 0.1, 0.1)


def edges_of(fractions: Sequence[float]) -> list[float]:
    train, validation, _ = _exact(fractions)
    return [float(train), float(train + validation)]


def _exact(fractions: Sequence[float]) -> list[Fraction]:
    """As shares of their sum, so 8:1:1 is the same as 0.8, 0.1 and 0.1."""
    each = [Fraction(str(fraction)) for fraction in fractions]
    return [own / sum(each) for own in each]


def random_split(rows: int, seed: int, fractions: Sequence[float] = FRACTIONS) -> np.ndarray:
    """The paper's split: row for row what two calls of scikit-learn's splitter give."""
    train, validation, test = _exact(fractions)
    held_out = np.random.RandomState(seed).permutation(rows)[: math.ceil(rows * (1 - train))]
    order = np.random.RandomState(seed).permutation(len(held_out))
    codes = np.zeros(rows, np.int8)
    codes[held_out] = 1
    codes[held_out[order[: math.ceil(len(held_out) * test / (validation + test))]]] = 2
    return codes


def with_copies_together(
    splits: np.ndarray, copies: np.ndarray, originals: np.ndarray, distinct: int
) -> np.ndarray:
    """Copies follow their original. A row with very many trains, or it would swamp its split."""
    rows, counts = np.unique(originals, return_counts=True)
    splits = splits.copy()
    splits[rows[counts > len(splits) * max(0.001, 10 / distinct)]] = 0
    splits[copies] = splits[originals]
    return splits


def user_split(users: np.ndarray, seed: int, fractions: Sequence[float]) -> np.ndarray:
    return np.digitize(uniform_by_user(users, seed, "split"), edges_of(fractions)).astype(np.int8)


def uniform_by_user(users: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """From 0 to 1, and the same for a user in any file and any order."""
    salt = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    return np.asarray(pd.util.hash_array(users ^ salt) / 2.0**64)
