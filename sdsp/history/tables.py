"""Arrays with a row for each id, which is found by its hash."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.history.events import NO_KEY


class Table(NamedTuple):
    keys: np.ndarray
    rows: np.ndarray

    def excerpt(self, keys: np.ndarray) -> tuple["Table", np.ndarray]:
        """A copy with only these keys, zeros for a new one, and each key's place in it or -1.

        This table's keys must be sorted, as those from `merged` are.
        """
        places, distinct = pd.factorize(keys.ravel())
        rows = np.zeros((len(distinct), *self.rows.shape[1:]), self.rows.dtype)
        if len(self.keys):
            found = self.keys.searchsorted(distinct).clip(max=len(self.keys) - 1)
            known = self.keys[found] == distinct
            rows[known] = self.rows[found[known]]
        places = places.astype(np.int32).reshape(keys.shape)
        places[keys == NO_KEY] = -1
        return Table(distinct, rows), places

    def merged(self, changed: "Table") -> "Table":
        keys, first = np.unique(np.append(changed.keys, self.keys), return_index=True)
        rows = np.concatenate([changed.rows, self.rows]) if len(self.keys) else changed.rows
        return Table(keys, rows[first])


class Tables(NamedTuple):
    """All that is kept of past events. `sdsp.history.kernel` has the columns."""

    overall: Table  # by id
    by_domain: Table  # by id and domain
    remembered: Table  # by user: the latest rows
    latest: Table  # by user: the latest positive items
