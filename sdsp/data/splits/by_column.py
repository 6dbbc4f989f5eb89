"""The split that a column of the log spells out."""

from collections.abc import Callable

import numpy as np

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.data.dataset import SPLITS
from sdsp.data.splits.methods import FRACTIONS
from sdsp.errors import InputError

NO_PART, _UNKNOWN = -1, -2
_WORDS = (("train", "training"), ("val", "valid", "validation", "dev"), ("test", "testing"))
_PARTS = {word: part for part, words in enumerate(_WORDS) for word in words}
_VALIDATION_SHARE = FRACTIONS[1] / sum(FRACTIONS[:2])  # of the training part


def read_parts(chunk: Chunk, name: str) -> np.ndarray:
    """Each row's position in `SPLITS`, or NO_PART for a gap."""
    text = chunk.text(name)
    parts = _parts_of(text)
    if (wrong := parts == _UNKNOWN).any():
        known = ", ".join("/".join(words) for words in _WORDS)
        chunk.refuse(wrong, text, f"{name} is {{}}, which names no split. It can be {known}.")
    return parts


def spells_a_split(text: parsing.Text) -> bool:
    if len(text.dictionary) > len(_PARTS) + len(parsing.GAPS):
        return False
    parts = set(np.unique(_parts_of(text))) - {NO_PART}
    return _UNKNOWN not in parts and parts > {0}


def column_split(
    parts: np.ndarray, name: str, validates: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A lone held-out part is the test set. `validates` then picks among the rows of its mask."""
    sizes = np.bincount(parts, minlength=len(SPLITS))
    if sizes.all():
        return parts
    if not sizes[0] or not sizes[1:].any():
        raise InputError(
            f"{name} marks no {'held-out' if sizes[0] else 'training'} rows. A split needs "
            "training rows, and validation or test rows."
        )
    splits = np.where(parts > 0, 2, 0).astype(np.int8)
    splits[parts == 0] = validates(parts == 0)
    return splits


def latest_or_random(training: np.ndarray, times: np.ndarray | None, seed: int) -> np.ndarray:
    """Which rows of the training part validate. Those of one moment stay together."""
    if times is None or not _orders(training, times):
        count = int(training.sum())
        return np.random.default_rng(seed).permutation(count) < count * _VALIDATION_SHARE
    own = times[training]
    dated = own[own > 0]  # a row with no time, or a zero, trains
    first = np.quantile(dated, 1 - _VALIDATION_SHARE, method="higher")
    return np.asarray(own >= max(first, dated[dated > dated.min()].min()))


def how_validation_is_cut(
    parts: np.ndarray, time: str | None, times: np.ndarray | None = None
) -> str:
    """A sentence to add to the split's description, if the column has only two parts."""
    if np.bincount(parts, minlength=len(SPLITS)).all():
        return ""
    is_dated = time and (times is None or _orders(parts == 0, times))
    how = f"as its latest rows by {time}" if is_dated else "at random"
    return (
        " The column has two parts, so the held-out one is the test set, and validation is cut "
        f"from the training part, {how}."
    )


def _orders(training: np.ndarray, times: np.ndarray) -> bool:
    dated = times[training & (times > 0)]
    return bool(len(dated) and dated.min() < dated.max())


def _parts_of(text: parsing.Text) -> np.ndarray:
    named = [_PARTS.get(word.casefold(), _UNKNOWN) for word in parsing.strings(text)]
    parts = np.where(parsing.is_gap(text.dictionary), NO_PART, named)
    return parsing.each_row(text, parts.astype(np.int8))
