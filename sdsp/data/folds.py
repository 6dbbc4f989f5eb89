"""A data set's training and validation rows, split anew. Its test rows take no part.

A fold is a data set like any other. It trains on most of those rows, stops on a few more, and has
the rows that it is judged on in the place of test rows.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sdsp.arrays import joint_hash
from sdsp.data.dataset import SPLITS, Dataset, Origins, Split, SplitEvents
from sdsp.data.encoder import EncodedRows
from sdsp.data.splits.by_time import time_split
from sdsp.data.splits.units import ALWAYS_TRAINS
from sdsp.features.schema import Schema

_FOR_STOPPING = 1 / 9  # of the rows that are not judged, as under the usual split
_JUDGED_IN_TIME = 0.6  # the latest share of the rows, which the rolling origins divide
_UNUSED = -1
_latest: dict[str, Dataset] = {}  # an oracle trains fold by fold


class Fold(NamedTuple):
    number: int  # from 0. After `of` folds, another round of them begins
    of: int


def fold_of(data: Dataset, fold: Fold) -> Dataset:
    name = f"{data.fingerprint} {fold.number} {fold.of}"
    if (found := _latest.get(name)) is None:
        _latest.clear()
        found = _latest[name] = replace(data, splits=_split_anew(data, fold), fingerprint=name)
    return found


def training_share(data: Dataset, fold: Fold) -> float:
    """About how many rows it trains on, for each of the data's own training rows."""
    train, validation = (len(data.splits[name].labels) for name in SPLITS[:2])
    judged = _JUDGED_IN_TIME * (fold.number % fold.of + 1) if data.is_in_order else 1
    return (1 - judged / fold.of) * (1 - _FOR_STOPPING) * (train + validation) / train


def fold_splits(data: Dataset, fold: Fold) -> np.ndarray:
    """For the training and then the validation rows: a position in `SPLITS`, or -1."""
    parts = [data.splits[name] for name in SPLITS[:2]]
    units = np.concatenate([own.origins.units for own in parts if own.origins])
    splits = (_rolling if data.is_in_order else _drawn)(units, fold)
    splits[units == ALWAYS_TRAINS] = 0
    domains = _domains(data)
    for domain in np.flatnonzero(np.bincount(domains[splits == 0], None, domains.max() + 1) == 0):
        own = np.flatnonzero(domains == domain)  # batches need a row of each, which gets no weight
        splits[own[units[own].argmin()]] = 0
    return splits


def _drawn(units: np.ndarray, fold: Fold) -> np.ndarray:
    """Each round of folds deals the units anew, and judges every one of them once."""
    rotation, index = divmod(fold.number, fold.of)
    places = joint_hash(units.astype(np.uint64), np.array(rotation, np.uint64)) / 2.0**64
    onwards = (places * fold.of - index) % fold.of  # in folds, from the start of the judged one
    stops = onwards < 1 + (fold.of - 1) * _FOR_STOPPING
    return np.select([onwards < 1, stops], [2, 1], 0).astype(np.int8)


def _rolling(moments: np.ndarray, fold: Fold) -> np.ndarray:
    """The latest origin first. No row trains on its own present or future."""
    width = _JUDGED_IN_TIME / fold.of
    end = 1 - width * (fold.number % fold.of)
    last = np.quantile(moments, end, method="lower")
    used = (moments <= max(last, 3)) & (moments != ALWAYS_TRAINS)  # a moment for each split
    before = end - width
    fractions = before * (1 - _FOR_STOPPING), before * _FOR_STOPPING, width
    splits = np.full(len(moments), _UNUSED, np.int8)
    splits[used] = time_split(moments[used], fractions, [], fold.number)
    return splits


def _domains(data: Dataset) -> np.ndarray:
    numbers = np.arange(len(data.encoder.domains), dtype=np.int16)
    return np.concatenate([numbers.repeat(data.splits[name].rows.counts) for name in SPLITS[:2]])


def _split_anew(data: Dataset, fold: Fold) -> dict[str, Split]:
    splits, domains = fold_splits(data, fold), _domains(data)
    found = {}
    for number, name in enumerate(SPLITS):
        rows = np.flatnonzero(splits == number)
        rows = rows[np.argsort(domains[rows], kind="stable")]
        counts = np.bincount(domains[rows], minlength=len(data.encoder.domains))
        found[name] = _gathered(data, rows, counts)
    _forget_untrained_ids(data.encoder.schema, found)
    return found


def _gathered(data: Dataset, rows: np.ndarray, counts: np.ndarray) -> Split:
    train, validation = data.splits["train"], data.splits["validation"]
    assert train.origins and validation.origins
    at = partial(_taken, rows)
    ids, numbers = (
        at(train.rows.ids, validation.rows.ids),
        at(train.rows.numbers, validation.rows.numbers),
    )
    users, ratings, weights = (
        None if first is None or second is None else at(first, second)
        for first, second in (
            (train.origins.users, validation.origins.users),
            (train.ratings, validation.ratings),
            (train.weights, validation.weights),
        )
    )
    events = None
    if train.events and validation.events:
        events = SplitEvents(*map(at, train.events, validation.events))
    labels = at(train.labels, validation.labels)
    # With no column of users these stand for them, so that a row is the same one in any fold.
    units = rows if data.is_in_order else at(train.origins.units, validation.origins.units)
    more = users, ratings, weights, events, Origins(units, users)
    return Split(EncodedRows(ids, numbers, counts), labels, *more)


def _taken(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As from the two joined, without the memory for that."""
    taken, later = first.take(rows, 0, mode="clip"), rows >= len(first)
    taken[later] = second[rows[later] - len(first)]
    return taken


def _forget_untrained_ids(schema: Schema, splits: dict[str, Split]) -> None:
    """The vocabulary is that of all training rows, and a model of the fold would not know these."""
    for name, table in schema.embeddings.items():
        if not (table.pooled or table.shares):
            column = schema.id_columns[name].start
            known = np.bincount(splits["train"].rows.ids[:, column], minlength=table.size) > 0
            for split in SPLITS[1:]:
                ids = splits[split].rows.ids[:, column]
                ids *= known[ids]
