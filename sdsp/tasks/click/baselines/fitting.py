"""The rows that a baseline is fitted and tuned on, in bounded time and memory."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset, Split
from sdsp.data.encoder import EncodedRows
from sdsp.protocols.rival import HELD_OUT, Fitted
from sdsp.tasks.click.validation import Validator, scored
from sdsp.training.results import Scores

MOST_ROWS = 1_000_000
MOST_CELLS = 40_000_000  # rows times columns, since lists and vectors make rows wide
_VALIDATION_SHARE = 0.2  # of that many rows, to choose by and to score at once


class Rows(NamedTuple):
    """Features alone, so whatever scores them can see no label."""

    ids: np.ndarray
    numbers: np.ndarray
    domains: np.ndarray

    @classmethod
    def of(cls, rows: EncodedRows) -> Self:
        return cls(rows.ids, rows.numbers, np.arange(len(rows.counts)).repeat(rows.counts))


class Fitting:
    def __init__(self, data: Dataset, config: TrialConfig) -> None:
        self._data, train = data, data.splits["train"]
        width = train.rows.ids.shape[1] + train.rows.numbers.shape[1]
        most = min(MOST_ROWS, MOST_CELLS // max(width, 1))
        self._at_once = int(most * _VALIDATION_SHARE)
        sample = _sample(train, most)
        self._sampled_rows = None if sample is train else most
        self.train, self.labels = Rows.of(sample.rows), sample.labels
        weights = np.ones(len(self.labels)) if sample.weights is None else sample.weights
        self.weights = weights / weights.mean(dtype=float)  # so that their unit does not matter

        self._validation = _sample(data.splits["validation"], self._at_once)
        self.validation = Rows.of(self._validation.rows)
        self._validator = Validator(self._validation, config, data.summary.borrows)

    def merit(self, logits: np.ndarray) -> float:
        """Of `validation`, by what the search ranked its trials by."""
        rows, counts = scored(self._validation, logits), self._validation.rows.counts
        return self._validator.objective(Scores.of(self._validator.metrics, rows, counts))

    def fitted(self, predict: Callable[[Rows], np.ndarray]) -> Fitted:
        """Every held-out row is scored, also where the fit took a sample."""
        outputs = {}
        for name in HELD_OUT:
            rows = Rows.of(self._data.splits[name].rows)
            outputs[name] = logits = np.empty(len(rows.domains))
            for start in range(0, len(logits), self._at_once):
                part = slice(start, start + self._at_once)
                logits[part] = predict(Rows(*(column[part] for column in rows)))
        return Fitted(outputs, self._sampled_rows)


def _sample(split: Split, most: int) -> Split:
    if len(split.labels) <= most:
        return split
    at = np.sort(np.random.default_rng(0).choice(len(split.labels), most, replace=False))
    counts = np.diff(at.searchsorted(split.rows.counts.cumsum()), prepend=0)
    rows = EncodedRows(split.rows.ids[at], split.rows.numbers[at], counts)
    users, weights = (None if own is None else own[at] for own in (split.users, split.weights))
    return Split(rows, split.labels[at], users, weights=weights)
