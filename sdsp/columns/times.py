"""Times as logs write them, as numbers that keep their order."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from sdsp.columns.numbers import Marks, Numbers, plain_numbers
from sdsp.columns.parsing import flags, is_gap

# Values of data.time_format, beside strptime's patterns.
ORDERS = {"day_first": "%d %m %Y", "month_first": "%m %d %Y", "year_first": "%Y %m %d"}
UNIX = "unix"

UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_UNIX_SECONDS = 6e8, 2.3e9  # 1989 to 2042
_NEVER = 2e11  # 9999-12-31 stands for no time, as zero does
SPREADSHEET_DAYS = 30_000, 60_000  # since 1900, so from 1982 to 2064
_DAYS_TO_1970 = 25_569
_SHORT_DATE = r"(?:^|[^\d./-])(?P<date>\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d))(?:$|[^\d/-])"
_CLOCK = (
    r"^(?P<date>.*?)[T\s:_]+(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?(?P<zone>.*)$"
)
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
ShortDate = tuple[str, ...]  # its three numbers, as written


def parse_times(values: pa.Array, form: str | None) -> np.ndarray:
    """Numbers as they are, and dates as seconds. NaN for the rest."""
    numbers, gaps = numbers_in(values), is_gap(values)
    is_pattern = bool(form and "%" in form)
    if not is_pattern and (gaps | ~np.isnan(numbers)).all():
        return numbers / 1000.0 ** units_of(numbers).clip(0) if form == UNIX else numbers
    seconds = np.full(len(values), np.nan)
    if form not in ORDERS:
        pattern = form if is_pattern else "ISO8601"
        dates = pd.to_datetime(values.to_pandas(), format=pattern, errors="coerce", utc=True)
        seconds[:] = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    if (rest := np.isnan(seconds) & ~gaps).any():
        own = values.filter(rest)
        parsed = np.nan if is_pattern else _in_any_spelling(own, form)
        is_zero = flags(pc.match_substring_regex(own, r"^(-1|[-0:./ T]+)$"))
        seconds[rest] = np.where(is_zero, 0, parsed)
    return np.where(seconds > _NEVER, 0, seconds)


def numbers_in(values: pa.Array) -> np.ndarray:
    """Also with a spreadsheet's marks, but without the cost of looking for those in dates."""
    has_marks = pc.all(pc.match_substring_regex(values[:100], r"^[\d.,]*$")).as_py()
    return Numbers(values, Marks()).values if has_marks else plain_numbers(values)


def units_of(numbers: np.ndarray) -> np.ndarray:
    """For each Unix time its place in UNITS, which its size tells, and -1 for other numbers."""
    edges = np.outer(1000.0 ** np.arange(len(UNITS)), _UNIX_SECONDS).ravel()
    places = edges.searchsorted(numbers)
    return np.where(places % 2, places // 2, -1)


def date_of(number: float) -> datetime | None:
    """Of a number like 20240131, a Unix time or a spreadsheet's count of days."""
    if date := calendar_date(number):
        return date
    if (unit := int(units_of(np.array([number]))[0])) >= 0:
        return datetime.fromtimestamp(number / 1000**unit, UTC)
    if SPREADSHEET_DAYS[0] < number < SPREADSHEET_DAYS[1]:
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(number)
    return None


def as_seconds(numbers: np.ndarray, are_digits: bool) -> np.ndarray:
    """Unix seconds, from what `parse_times` gives for a log with dates. NaN for a zero stamp.

    `are_digits` settles whether 2024013115 is an hour of 2024, or a Unix time.
    """
    seconds = np.where(numbers > 0, numbers / 1000.0 ** units_of(numbers).clip(0), np.nan)
    are_days = (numbers > SPREADSHEET_DAYS[0]) & (numbers < SPREADSHEET_DAYS[1])
    seconds[are_days] = (numbers[are_days] - _DAYS_TO_1970) * 86_400
    for digits in (8, 10, 12, 14) if are_digits else (8, 12, 14):
        scale = 10 ** (digits - 8)
        if (rows := (numbers > 19e6 * scale) & (numbers < 21e6 * scale)).any():
            whole = numbers[rows].astype(np.int64) * 10 ** (14 - digits)
            parts = {"year": whole // 10**10}
            for place, part in enumerate(("second", "minute", "hour", "day", "month")):
                parts[part] = whole // 100**place % 100
            dates = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
            found = (dates - pd.Timestamp(0)).dt.total_seconds().to_numpy()
            seconds[rows] = np.where(np.isnan(found), seconds[rows], found)
    # Or one moment in two spellings would differ in its last digit, and seem to follow itself.
    return np.asarray(seconds.round(3))


def calendar_date(number: float) -> datetime | None:
    """Of 20240131, also with an hour, minutes and seconds after it."""
    if re.fullmatch(r"(19\d{6}|20\d{6}(\d\d){0,3})", digits := f"{number:.0f}"):
        with suppress(ValueError):
            parts = map(int, re.findall("..", digits[4:]))
            return datetime(int(digits[:4]), *parts).replace(tzinfo=UTC)  # type: ignore[arg-type]
    return None


def short_dates(values: pa.Array) -> set[ShortDate]:
    """Those like 01/02/2024, which do not say what comes first."""
    found = pc.extract_regex(values, _SHORT_DATE).drop_null().field("date").unique()
    each = (tuple(re.findall(r"\d+", date)) for date in found.to_pylist())
    return {date for date in each if any(map(int, date))}


def orders_of(dates: Collection[ShortDate]) -> list[str]:
    """Those in which all can be read. Of two that give the same days, only one is listed."""
    readings: dict[tuple[datetime, ...], str] = {}
    for order in ORDERS:
        with suppress(ValueError):
            days = tuple(_day_of(date, order) for date in dates)
            span = max(days) - min(days)
            # 13.06.24 could always be of 2013, but a log's days do not lie a year apart each.
            if order != "year_first" or all(span < max(own) - min(own) for own in readings):
                readings.setdefault(days, order)
    return list(readings.values())


def _day_of(date: ShortDate, order: str) -> datetime:
    pattern = ORDERS[order] if len(date[2]) == 4 else ORDERS[order].replace("Y", "y")
    return datetime.strptime(" ".join(date), pattern)


def _in_any_spelling(values: pa.Array, order: str | None) -> np.ndarray:
    """dateutil is slow, so it reads each distinct hour, and the minutes and seconds are added."""
    dotted = r"(\d[T\s_])(\d\d?)[.-](\d\d)[.-](\d\d)\b"  # as Oracle and files' names have a clock
    clock = pc.extract_regex(pc.replace_substring_regex(values, dotted, r"\1\2:\3:\4"), _CLOCK)
    date, hour, minute, second, zone = clock.flatten()
    hours = pc.coalesce(pc.binary_join_element_wise(date, " ", hour, ":00", zone, ""), values)
    coded = hours.dictionary_encode()
    starts = np.array([_seconds_of(own, order) for own in coded.dictionary.to_pylist()])
    minutes, seconds = (
        np.nan_to_num(plain_numbers(pc.replace_substring(own, ",", ".")))
        for own in (minute, second)
    )
    return np.asarray(starts[coded.indices.to_numpy()] + 60 * minutes + seconds)


@lru_cache(2**16)
def _seconds_of(text: str, order: str | None) -> float:
    # dateutil knows no zone's long name, and takes GMT+2 to be behind Greenwich.
    text = re.sub(
        r"\([A-Za-z ]+\)$|\[[\w/]+\]$| \w+/[A-Za-z_]+$|(GMT|UTC)(?=[-+])|^\[|\]$", "", text
    )
    text = re.sub(r"([-+]\d{4}) [A-Z]+$", r"\1", re.sub("[年月]", "-", text).replace("日", ""))
    with suppress(ValueError, OverflowError, KeyError):
        if short := re.search(_SHORT_DATE, text):
            day = _day_of(tuple(re.findall(r"\d+", short["date"])), order or "")
            text = text.replace(short["date"], f"{day:%Y-%m-%d}")
        moment = parser.parse(text, default=datetime(1, 1, 1), tzinfos=_offset_of)
        if moment.year > 1 and not text.isdigit():
            return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return np.nan


def _offset_of(zone: str | None, seconds: int | None) -> int:
    return 3600 * _ZONES.get(zone or "", 0) if seconds is None else seconds
