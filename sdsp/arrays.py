"""Small operations on NumPy arrays."""

import numpy as np
import pandas as pd

MIXER = np.uint64(0x9E3779B97F4A7C15)


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """start, start + 1, ... for so many places from each start, all in one array."""
    return np.asarray(
        np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    )


def joint_hash(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(first * MIXER + second))
