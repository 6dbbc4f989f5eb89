"""Logistic regression on one-hot ids, list items, numbers and the domain."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.protocols.rival import Fitted
from sdsp.tasks.click.baselines.fitting import Fitting, Rows
from sdsp.tasks.click.baselines.one_hot import one_hots
from sdsp.tasks.click.baselines.rates import fit_rates

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_INVERSE_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)  # each fit starts from the one before
# The default tolerance is on the mean loss, and in a long log it stops before rare ids have moved.
_SOLVER = {"tol": 1e-7, "max_iter": 40, "warm_start": True}
_MOST_CURVATURE = 100


class _Design:
    def __init__(self, data: Dataset, train: Rows) -> None:
        self._fields = one_hots(data.encoder.schema, train)
        self._domains = len(data.encoder.domains)
        self._means, deviations = train.numbers.mean(0, float), train.numbers.std(0, float)
        self._deviations = np.where(deviations > 1e-6, deviations, 1)

    def matrix(self, rows: Rows) -> "csr_array":
        from scipy.sparse import csr_array, eye_array, hstack

        ids = [_of_unit_length(field.matrix(rows)) for field in self._fields]
        numbers = csr_array((rows.numbers - self._means) / self._deviations)
        domains = eye_array(self._domains, format="csr")[rows.domains]
        return hstack([*ids, numbers, domains], format="csr", dtype=float)


def _of_unit_length(matrix: "csr_array") -> "csr_array":
    """A list then weighs as much as one id, so that one penalty suits both."""
    matrix.data /= np.sqrt(matrix.power(2).sum(1)).clip(min=1e-9).repeat(np.diff(matrix.indptr))
    return matrix


def _column_scales(train: "csr_array", fitting: Fitting) -> np.ndarray:
    """Frequent columns are scaled down, or the solver spends all its steps on them.

    That raises their penalty, which is little against their many rows.
    """
    rate = np.average(fitting.labels, weights=fitting.weights)
    curvatures = rate * (1 - rate) * (fitting.weights @ train.power(2))
    return np.asarray((1 + curvatures / _MOST_CURVATURE) ** -0.5)


def fit_logistic(data: Dataset, config: TrialConfig) -> Fitted:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    fitting = Fitting(data, config)
    if not np.ptp(fitting.labels):
        return fit_rates(data, config)
    design = _Design(data, fitting.train)
    train, validation = design.matrix(fitting.train), design.matrix(fitting.validation)
    scales = _column_scales(train, fitting)
    train.data *= scales[train.indices]
    model, highest = LogisticRegression(**_SOLVER), -np.inf
    for inverse_penalty in _INVERSE_PENALTIES:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(C=inverse_penalty).fit(train, fitting.labels, fitting.weights)
        tried = model.coef_[0] * scales, float(model.intercept_[0])
        if (merit := fitting.merit(validation @ tried[0] + tried[1])) < highest:
            break
        highest, (slopes, intercept) = merit, tried
    return fitting.fitted(lambda rows: design.matrix(rows) @ slopes + intercept)
