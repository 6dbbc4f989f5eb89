"""Which rows train, which choose and which report."""

import numpy as np
import pandas as pd

from sdsp.data.dataset import SPLITS


def random_split(rows: int, seed: int) -> pd.Categorical:
    """The paper's 8:1:1 split: row for row what two calls of scikit-learn's splitter give."""
    held_out = np.random.RandomState(seed).permutation(rows)[: -(-rows // 5)]
    order = np.random.RandomState(seed).permutation(len(held_out))
    codes = np.zeros(rows, np.int8)
    codes[held_out] = SPLITS.index("validation")
    codes[held_out[order[: -(-len(held_out) // 2)]]] = SPLITS.index("test")
    return pd.Categorical.from_codes(codes, SPLITS)
