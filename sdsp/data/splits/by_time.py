"""The split in which the latest rows validate and test."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from sdsp.columns import times
from sdsp.columns.numbers import plain_numbers
from sdsp.data.splits.methods import edges_of
from sdsp.errors import InputError

CUT_OFF_KEYS = ("data.validation_from", "data.test_from")


def time_split(
    moments: np.ndarray, fractions: Sequence[float], cut_offs: Sequence[str], seed: int
) -> np.ndarray:
    """Rows of one moment stay together, so none trains on its own present."""
    first, second = _at(cut_offs, moments) if cut_offs else _by_shares(moments, fractions)
    splits = (moments >= first).astype(np.int8) + (moments >= second)
    if first == second and not cut_offs:  # there are only two moments, so the later serves both
        held_out = np.flatnonzero(splits)
        drawn = np.random.default_rng(seed).random(len(held_out))
        splits[held_out] = 1 + (drawn >= fractions[1] / sum(fractions[1:]))
    return np.asarray(splits)


def shown(moment: float) -> str:
    date = times.date_of(moment)
    return f"{date:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if date else f"{moment:.15g}"


def _by_shares(moments: np.ndarray, fractions: Sequence[float]) -> tuple[float, float]:
    """Where a log has few distinct days, the cuts move so that each split gets one."""
    first, second = np.quantile(moments, edges_of(fractions), method="higher")
    if (
        moments[moments > 0].min(initial=second) < first < second
        or moments.min() < first < second <= 0
    ):
        return first, second
    distinct = np.unique(moments)
    if distinct[0] <= 0 and times.date_of(distinct[-1]):  # zero stamps are no day to train on
        distinct = distinct[distinct > 0]
    if len(distinct) < 2:
        raise InputError(f"Every row has the time {shown(first)}. Set data.split=random.")
    last = max(int(distinct.searchsorted(second)), min(2, len(distinct) - 1))
    return distinct[max(min(int(distinct.searchsorted(first)), last - 1), 1)], distinct[last]


def _at(cut_offs: Sequence[str], moments: np.ndarray) -> tuple[float, float]:
    distinct = np.unique(moments)
    first, second = (
        _first_from(key, given, distinct) for key, given in zip(CUT_OFF_KEYS, cut_offs, strict=True)
    )
    if not 0 < first < second < len(distinct):
        stamps = distinct[distinct > 0] if distinct[-1] > 0 else distinct
        raise InputError(
            f"{' and '.join(CUT_OFF_KEYS)} must leave rows before, between and after them. The "
            f"log runs from {shown(stamps[0])} to {shown(stamps[-1])}."
        )
    return distinct[first], distinct[second]


def _first_from(key: str, given: str, distinct: np.ndarray) -> int:
    """The place of the first moment that is not before a date, or a number as the log has them."""
    text = pa.array([given])
    (number,), (seconds,) = plain_numbers(text), times.parse_times(text, None)
    if np.isnan(seconds):
        raise InputError(f"{key}: {given!r} is not a date such as 2024-06-15 or 2024-06-15 18:00.")
    is_dated = times.date_of(distinct[-1])
    date = datetime.fromtimestamp(seconds, UTC) if np.isnan(number) else times.calendar_date(number)
    if date and is_dated:
        never = datetime.min.replace(tzinfo=UTC)
        return bisect_left(distinct, date, key=lambda moment: times.date_of(moment) or never)
    if np.isnan(number):
        raise InputError(
            f"The log's times are numbers such as {shown(distinct[-1])}, so {key} must be one too."
        )
    return int(distinct.searchsorted(number))
