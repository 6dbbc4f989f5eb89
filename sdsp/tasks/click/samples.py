"""Samples of each domain's rows, for measurements that need not read them all."""

import numpy as np

from sdsp.data.dataset import Dataset, Split
from sdsp.data.encoder import EncodedRows

_ENOUGH, _FEWEST, _FOR_THE_FALLBACK = 256, 32, 2048
_TO_SWAP = 200_000  # in all, so that scoring with every domain's model takes linear time
_Part = tuple[Split, np.ndarray]  # some rows of a split


def training_sample(data: Dataset, included: np.ndarray) -> Split:
    train = data.splits["train"]
    return _gathered([[(train, _evenly(own, _ENOUGH))] for own in _places(train, included)])


def typical_rows(data: Dataset, included: np.ndarray) -> Split:
    """For each domain and then the fallback, rows like those that it will be asked to score.

    A domain's validation rows come first. Too few are filled up with its training rows, and those
    with any domain's.
    """
    train, validation = data.splits["train"], data.splits["validation"]
    source = validation if validation.rows.counts[included].any() else train
    anyones, each = np.concatenate(_places(source, included)), []
    for held_out, own in zip(_places(validation, included), _places(train, included), strict=True):
        own = _evenly(own, _ENOUGH - len(held_out))
        others = _evenly(anyones, _ENOUGH * (0 < len(held_out) + len(own) < _FEWEST))
        each.append([(validation, held_out), (train, own), (source, others)])
    return _gathered([*each, [(source, _evenly(anyones, _FOR_THE_FALLBACK))]])


def rows_to_swap(split: Split) -> Split:
    every = np.ones(len(split.rows.counts), bool)
    most = _TO_SWAP // len(every)
    return _gathered([[(split, _evenly(own, most))] for own in _places(split, every)])


def _places(split: Split, included: np.ndarray) -> list[np.ndarray]:
    counts = split.rows.counts
    starts = counts.cumsum() - counts
    return list(map(np.arange, starts, starts + counts * included))


def _evenly(places: np.ndarray, most: int) -> np.ndarray:
    count = min(max(most, 0), len(places))
    return np.asarray(places[np.arange(count) * len(places) // max(count, 1)])


def _gathered(domains: list[list[_Part]]) -> Split:
    parts = [part for own in domains for part in own]
    rows = EncodedRows(
        np.concatenate([split.rows.ids[at] for split, at in parts]),
        np.concatenate([split.rows.numbers[at] for split, at in parts]),
        np.array([sum(len(at) for _, at in own) for own in domains]),
    )
    labels = np.concatenate([split.labels[at] for split, at in parts])
    weights = [split.weights[at] for split, at in parts if split.weights is not None]
    return Split(rows, labels, weights=np.concatenate(weights) if weights else None)
