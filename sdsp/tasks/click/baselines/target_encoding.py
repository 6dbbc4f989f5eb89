"""Many ids as a few numbers, which trees can split on."""

from typing import TYPE_CHECKING

import numpy as np

from sdsp.tasks.click.baselines.fitting import Rows
from sdsp.tasks.click.baselines.one_hot import OneHot

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FOLDS = 10
_PRIOR_ROWS = 10  # at the base rate, that every id is taken to have


class TargetEncoding:
    """How far an id's rows lie above their base rates, and how many they are.

    A list has the means over its items, and its length.
    """

    def __init__(self, field: OneHot, train: Rows, excess: np.ndarray, weights: np.ndarray) -> None:
        """`excess` is each training row's label less its domain's rate."""
        self._field, matrix = field, field.matrix(train)
        folds = np.random.default_rng(0).integers(_FOLDS, size=len(excess))
        parts = [(at, matrix[at]) for at in (np.flatnonzero(folds == n) for n in range(_FOLDS))]

        def totals(at: np.ndarray, own: "csr_array") -> np.ndarray:
            return np.array([own.T @ (excess[at] * weights[at]), abs(own).T @ weights[at]])

        self._totals = sum((totals(*part) for part in parts), np.zeros((2, len(field))))
        # A training row is described by the other folds, or it would be told its own label.
        self.of_training = np.empty((len(excess), 2 + field.is_list), np.float32)
        for at, own in parts:
            self.of_training[at] = self._described(own, self._totals - totals(at, own))

    def of(self, rows: Rows) -> np.ndarray:
        return self._described(self._field.matrix(rows), self._totals)

    def _described(self, matrix: "csr_array", totals: np.ndarray) -> np.ndarray:
        (excess, mass), sizes = totals, abs(matrix)
        lengths = sizes.sum(1)
        sums = matrix @ (excess / (mass + _PRIOR_ROWS)), sizes @ mass
        means = [own / lengths.clip(min=1e-9) for own in sums]
        return np.column_stack(means + [lengths] * self._field.is_list)
