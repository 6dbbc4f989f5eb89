"""A feature's ids as a sparse matrix, with a column for each id that the training rows hold."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sdsp.features.feature import NO_ID
from sdsp.features.schema import Schema
from sdsp.tasks.click.baselines.fitting import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class OneHot:
    def __init__(self, schema: Schema, name: str, train: Rows, by_domain: bool = False) -> None:
        """`by_domain` gives an id another column in each domain."""
        self.name = name
        self._slots, self._weights = schema.id_columns[name], schema.weight_columns.get(name)
        self._by_domain, self.is_list = by_domain, schema.embeddings[name].pooled
        keys = pd.unique(self._keys(train).ravel())
        self._known = pd.Index(np.sort(keys[keys != NO_ID]))

    def __len__(self) -> int:
        return len(self._known)

    def columns(self, rows: Rows) -> np.ndarray:
        """[rows, slots], with -1 for an empty slot or a new id."""
        keys = self._keys(rows)
        return np.asarray(self._known.get_indexer(keys.ravel()).reshape(keys.shape))

    def matrix(self, rows: Rows) -> "csr_array":
        """An entry is 1, or the item's weight relative to its list's largest."""
        from scipy.sparse import csr_array

        columns = self.columns(rows)
        held, values = columns >= 0, np.ones(columns.shape, np.float32)
        if self._weights:
            values[:] = rows.ids[:, self._weights]
            values /= abs(values).max(1, keepdims=True).clip(min=1)
        starts = np.append(0, held.sum(1).cumsum()).astype(np.int32)
        entries = values[held], columns[held].astype(np.int32), starts
        matrix = csr_array(entries, shape=(len(columns), len(self)))
        matrix.sum_duplicates()  # a list can hold an item twice
        return matrix

    def _keys(self, rows: Rows) -> np.ndarray:
        ids = rows.ids[:, self._slots].astype(np.int64)
        if not self._by_domain:
            return ids
        return np.where(ids == NO_ID, NO_ID, ids + (rows.domains[:, None] << 32))


def one_hots(schema: Schema, train: Rows) -> list[OneHot]:
    """Without the lists that are always empty."""
    return [own for name in schema.id_columns if (own := OneHot(schema, name, train))]
