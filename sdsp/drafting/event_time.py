"""The column that says when each row happened."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing, times
from sdsp.columns.chunk import Chunk, key_of
from sdsp.columns.numbers import plain_numbers
from sdsp.config import Settings
from sdsp.data.sources.time_column import PARTS
from sdsp.drafting import names
from sdsp.drafting.profile import Profile
from sdsp.errors import InputError

DATE_PARTS = ("year", "month", "day")
_VALUES_TO_JUDGE = 200
_AGREEMENT = 0.7  # of ranks. A time within two days has about 0.85 with its day
# dateutil would also make a date of 1.2.10, and of 12 3 40.
_DATE = (
    r"(19|20)\d\d([-/]\d\d?\b|[.年]\d\d?[.月]\d|\d{4}[T _-]\d\d)|\d\d?[-/]\d\d?[-/]\d\d"
    r"|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d|\d[-/. ,]*[A-Za-z]{3}|[A-Za-z]{3}[-/. ]+\d"
)


def holds_times(name: str, text: parsing.Text) -> bool:
    """Dates in any spelling, or numbers that are Unix times or like 20240131."""
    is_named = names.mentions(name, names.TIME)
    values = text.dictionary.filter(~parsing.is_gap(text.dictionary))
    if not len(values) or (names.is_id(name) and not is_named):
        return False
    few = values.take(np.arange(0, len(values), -(-len(values) // _VALUES_TO_JUDGE)))
    if np.isnan(numbers := times.numbers_in(few)).any():
        dates = few.filter(pc.match_substring_regex(few, _DATE))
        each = [times.parse_times(dates, order) for order in (None, *times.ORDERS)]
        read = (~np.isnan(each)).any(0).sum() + (numbers <= 0).sum()
        return bool(len(dates) and read >= 0.9 * len(few) - (len(few) > 2))
    if not len(stamps := numbers[numbers > 0]) or names.matches(name, names.OUTCOME):
        return False
    centuries = (0, 20 * 10**8) if is_named or names.mentions(name, "hour") else (0,)
    for century in centuries:  # the second is for YYMMDDHH
        if np.mean([bool(times.calendar_date(century + number)) for number in stamps]) > 0.95:
            return True
    are_unix = (times.units_of(stamps) >= 0).mean() > 0.95
    if is_named:
        first, last = times.SPREADSHEET_DAYS
        return bool(are_unix or stamps.min() > 3e8 or first < stamps.min() <= stamps.max() < last)
    # Unlike ids of ten digits, times are nearly all different, whole minutes, or in order.
    rows = parsing.each_row(text, times.numbers_in(text.dictionary))
    steps = np.diff(rows[rows > 0])
    is_sorted = min((steps < 0).sum(), (steps > 0).sum()) < 0.05 * len(values) - 1
    is_like_time = len(values) > len(text) / 2 or (stamps % 60 == 0).all() or is_sorted
    return bool(are_unix and is_like_time and not names.mentions(name, f"{names.QUANTITY}|phone"))


def date_parts(profile: Profile) -> list[str]:
    """The columns year, month and day, if the log has them all."""
    named = {key_of(name): name for name in profile.sample if not _is_joined(name, profile)}
    return [named[part] for part in DATE_PARTS] if named.keys() >= {*DATE_PARTS} else []


def time_settings(profile: Profile, ids: list[str]) -> Settings:
    """data.time and its form, so that no later command has to guess. `ids` are no times."""
    table = profile.table
    if not (name := table.time or _event_time(profile, ids)):
        return {}
    dated = replace(table, time=name, split="time", validation=None, test=None)
    try:
        dated.time_column.read(Chunk(pa.table(profile.sample)))
    except InputError:  # the log itself has the same fault, and can name its row
        anew = replace(dated)
        for chunk in anew.time_chunks():
            anew.time_column.read(chunk)
        raise
    return {"data.time": name, "data.time_format": dated.time_column.form}


def _event_time(profile: Profile, ids: list[str]) -> str | None:
    candidates = {
        name: text
        for name, text in profile.sample.items()
        if len(text.dictionary) > 1
        and name not in ids
        and not (names.mentions(name, names.OTHER_TIME) or names.matches(name, names.OUTCOME))
        and not _is_joined(name, profile)
        and key_of(name) != key_of(profile.table.domain)
    }
    dated = [name for name, text in candidates.items() if holds_times(name, text)]
    dated = [name for name in dated if _is_of_the_row(name, profile)]
    if dated:
        return _finest(dated, profile)
    if parts := date_parts(profile):
        is_one_day = all(len(profile.sample[part].dictionary) == 1 for part in parts)
        return None if is_one_day else PARTS.join(parts)
    for name, text in candidates.items():
        if names.matches(name, names.PLAIN_TIME):
            values = text.dictionary.filter(~parsing.is_gap(text.dictionary))
            if names.matches(name, names.STAMP) and not np.isnan(plain_numbers(values)).any():
                return name  # counted from a start of its own
            if parsing.flags(pc.match_substring_regex(values, r"\D.*\b(19|20)\d\d\b")).mean() > 0.5:
                if profile.table.time_format:
                    return name
                raise InputError(
                    f"{name} holds dates in a form that sdsp does not know, such as "
                    f"{values[0].as_py()!r}. Give that as data.time_format, in strptime's "
                    "notation, or add data.split=random."
                )
    return None


def _finest(dated: list[str], profile: Profile) -> str:
    """Of those that agree with the best named. The time of loading often has the most values."""

    def fineness(name: str) -> int:
        return len(profile.sample[name].dictionary)

    def ranks(name: str) -> pd.Series:
        text = parsing.compact(profile.sample[name].take(rows))
        each = [times.parse_times(text.dictionary, order) for order in (None, *times.ORDERS)]
        return pd.Series(
            parsing.each_row(text, min(each, key=lambda own: np.isnan(own).sum()))
        ).rank()

    rows = np.arange(0, len(profile.labels), -(-len(profile.labels) // _VALUES_TO_JUDGE))
    dated = [name for name in dated if not names.mentions(name, names.LOAD_TIME)] or dated
    named = max(dated, key=lambda name: (names.matches(name, names.PLAIN_TIME), fineness(name)))
    finer = [name for name in dated if fineness(name) > fineness(named)]
    agreeing = (name for name in finer if ranks(name).corr(ranks(named)) > _AGREEMENT)
    return max([named, *agreeing], key=fineness)


def _is_joined(name: str, profile: Profile) -> bool:
    return key_of(name) in map(key_of, profile.mapping.joined)


def _is_of_the_row(name: str, profile: Profile) -> bool:
    """Not set only for clicks, and not the same in all rows of a user or an item."""
    text = profile.sample[name]
    if parsing.each_row(text, parsing.is_gap(text.dictionary)).mean() > 0.5:
        return False
    if names.matches(name, names.PLAIN_TIME):
        return True
    for other, ids in profile.sample.items():
        if (
            names.is_id_of(other, f"{names.USER}|{names.ITEM}")
            and len(ids.dictionary) < len(ids) / 2
        ):
            pairs = pd.DataFrame({"id": ids.indices, "time": text.indices}).drop_duplicates()
            if len(pairs) == len(ids.dictionary):
                return False
    return True
