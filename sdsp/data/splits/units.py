"""What keeps rows together when the training and validation rows are split again into folds."""

import numpy as np
import pandas as pd

ALWAYS_TRAINS = 0  # the unit of a row that is never held out
_STRAYS = 0.001  # of training rows may be late: a domain's first row is moved there
_KNOWN_USERS = 0.01  # with fewer of the validation rows from them, users were held out whole


def is_in_order(times: np.ndarray, splits: np.ndarray) -> bool:
    """Whether each split follows the one before."""
    train, *later = (times[(splits == n) & ~np.isnan(times)] for n in range(3))
    later = [own for own in later if len(own)]
    if not (len(train) and later):
        return False
    follows = np.quantile(train, 1 - _STRAYS) <= later[0].min()
    return bool(follows and (len(later) == 1 or later[0].max() <= later[1].min()))


def by_time(times: np.ndarray) -> np.ndarray:
    """Moments, numbered in their order."""
    return np.asarray(pd.factorize(times, sort=True)[0] + 1, np.int32)


def holds_out_users(users: np.ndarray, splits: np.ndarray) -> bool:
    return bool(pd.Index(users[splits == 1]).isin(users[splits == 0]).mean() < _KNOWN_USERS)


def by_user(users: np.ndarray) -> np.ndarray:
    return np.asarray(pd.factorize(users)[0] + 1, np.int32)
