import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from sdsp.data.splits.methods import random_split


@given(st.integers(10, 5000), st.integers(0, 2**32 - 1))
def test_the_split_is_scikit_learns(rows, seed):
    train, rest = train_test_split(np.arange(rows), test_size=0.2, random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, random_state=seed)
    ours = random_split(rows, seed)
    for number, theirs in enumerate([train, validation, test]):
        assert np.flatnonzero(ours == number).tolist() == sorted(theirs)
