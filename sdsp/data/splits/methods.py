"""Splits into training, validation and test rows at 8:1:1, as the numbers 0, 1 and 2."""

import numpy as np
import pandas as pd

_EDGES = [0.8, 0.9]


def random_split(rows: int, seed: int) -> np.ndarray:
    """The paper's split: row for row what two calls of scikit-learn's splitter give."""
    held_out = np.random.RandomState(seed).permutation(rows)[: -(-rows // 5)]
    order = np.random.RandomState(seed).permutation(len(held_out))
    codes = np.zeros(rows, np.int8)
    codes[held_out] = 1
    codes[held_out[order[: -(-len(held_out) // 2)]]] = 2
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


def time_split(times: np.ndarray) -> np.ndarray:
    """Rows of one moment stay together, so none trains on its own present."""
    first, second = np.quantile(times, _EDGES, method="higher")
    return np.asarray((times >= first).astype(np.int8) + (times >= second))


def user_split(users: np.ndarray, seed: int) -> np.ndarray:
    return np.digitize(uniform_by_user(users, seed, "split"), _EDGES).astype(np.int8)


def uniform_by_user(users: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """From 0 to 1, and the same for a user in any file and any order."""
    salt = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    return np.asarray(pd.util.hash_array(users ^ salt) / 2.0**64)
