"""What each column of a log is for."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdsp.columns import parsing
from sdsp.columns.chunk import ROUNDED, about_marks, key_of
from sdsp.data.sources.table import TableSource
from sdsp.drafting import names
from sdsp.drafting.leaks import leak_in
from sdsp.drafting.profile import Profile
from sdsp.errors import InputError
from sdsp.features.feature import Feature

_FEWEST_MOMENTS = 10
_FEWEST_IDS = 20
_ROWS_TO_CALL_UNIQUE = 50
_DATE = (
    r"((19|20)\d\d-[01]\d|\d{1,4}[-/. ]\d{1,2}[-/.,] ?\d{1,4}([ T].*)?)"
    r"|(?i:(\w+,? )?(\d{1,2}[-. ]+)?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.{1,8}\b\d{4}\b.*)"
)
_SPREADSHEET_DAYS = 30_000, 60_000  # since 1900, so from 1982 to 2064
_GROUPED_NUMBER = r"[-+]?[1-9]\d{0,2}([,.' \xa0]\d{3})+([.,]\d+)?|[-+]?\d+,\d+"


class Role(NamedTuple):
    kind: str  # of feature, or "weight" or "left out"
    note: str
    option: Any = None  # such as the separator, if the kind's key maps each column to one


class Column:
    def __init__(self, name: str, profile: Profile) -> None:
        self.name, self._profile, self._text = name, profile, profile.sample[name]
        present = ~parsing.is_gap(self._text.dictionary)
        self._values = pd.Series(parsing.strings(self._text)[present], dtype="str")
        self._all_numbers = parsing.parse_numbers(self._text.dictionary, profile.table.marks)
        self._numbers = self._all_numbers[present]
        self.distinct = len(self._values)
        self._in_sample = " in the sample" * profile.is_sampled

    @cached_property
    def is_time(self) -> bool:
        """As dates, or as numbers that are Unix times or like 20240131."""
        if not self.distinct or names.is_id(self.name):
            return False
        if not np.isnan(self._numbers).any():
            as_days = self._values.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d").all()
            first, last = _SPREADSHEET_DAYS
            as_days |= first < self._numbers.min() <= self._numbers.max() < last
            return names.mentions(self.name, names.TIME) and (as_days or self._numbers.min() > 3e8)
        return bool(self._values.str.fullmatch(_DATE).mean() > 0.9)

    @property
    def is_event_time(self) -> bool:
        """Whether it is the time of the row itself, and not a birthday or the like."""
        other = names.mentions(self.name, names.OTHER_TIME)
        other |= names.matches(self.name, names.OUTCOME)
        other |= self.name in self._profile.mapping.joined
        return self.is_time and not other and self.distinct >= _FEWEST_MOMENTS

    @property
    def is_sortable(self) -> bool:
        times = parsing.parse_times(self._text.dictionary, self._profile.table.time_format)
        return not (np.isnan(times) & ~parsing.is_gap(self._text.dictionary)).any()

    def role(self) -> Role:
        if reason := self._reason_by_name():
            return Role("left out", reason)
        if self.is_time:
            return Role("left out", "a date or a time, which later rows would not repeat")
        role = self._by_values()
        is_text = role.kind == "categorical"
        if is_text and (rounded := parsing.rounded_ids(self._text.dictionary)).any():
            raise InputError(
                f"{self.name} holds {self._text.dictionary[rounded.argmax()]}, {ROUNDED}"
            )
        if is_text and self._is_unique():
            return Role("left out", "nearly every row has its own value")
        if is_text and self.distinct > 100 and self._values.str.count(" ").mean() > 8:
            return Role("left out", "free text")
        if not names.is_id_of(self.name, f"{names.USER}|{names.ITEM}"):
            codes = self._text.indices.to_numpy()
            values = self._all_numbers[codes] if role.kind == "numeric" else codes
            if leak := leak_in(values, self._profile.by_domain):
                if names.matches(self.name, "sampl"):
                    leak += ". If it is a sampling rate, give its inverse as --weight"
                return Role("left out", f"would leak the label: {leak}")
        return role

    def _reason_by_name(self) -> str | None:
        if names.is_row_weight(self.name):
            return "by its name it is a weight of rows, though not the one in use"
        if len(self._text.dictionary) < 2 or not self.distinct:
            return "it has one value" + self._in_sample
        if names.matches(self.name, names.OUTCOME):
            return "would leak the label: by its name, it is only known afterwards"
        return "it describes the file" if names.matches(self.name, names.BOOKKEEPING) else None

    def _by_values(self) -> Role:
        at_least = "at least " * self._profile.is_sampled
        about = f"{at_least}{self.distinct:,} values"
        if self._values.str.contains(parsing.LIST_SEPARATOR).any():
            is_vector = self._values.str.match(r"-?\d*\.\d").mean() > 0.5
            return Role("left out", "a vector") if is_vector else Role("multi_valued", "lists", "|")
        is_list = names.mentions(self.name, names.LIST)
        for mark in "|;," if is_list else "|":
            if self._values.str.contains(mark, regex=False).mean() > 0.1:
                return Role("multi_valued", f"{at_least}{self.distinct:,} combinations", mark)
        is_number = ~np.isnan(self._numbers)
        if names.is_id(self.name) or self._values.str.match(r"0\d").any():
            return Role("categorical", about)
        if not is_number.all():
            self._refuse_if_meant_as_numbers(is_number)
            return Role("categorical", about)
        is_quantity = names.mentions(self.name, names.QUANTITY) and not names.mentions(
            self.name, "range|bin|bucket|group|type"
        )
        if self.distinct > 2 and (is_quantity or (self._numbers != np.floor(self._numbers)).any()):
            return Role(
                "numeric", f"{self._numbers.min():g} to {self._numbers.max():g}{self._in_sample}"
            )
        return Role("categorical", about)

    def _refuse_if_meant_as_numbers(self, is_number: np.ndarray) -> None:
        """Taking them for categories would be a silent misreading."""
        odd, decimal = self._values[~is_number], self._profile.table.decimal
        otherwise = f"If it holds categories, add 'data.categorical=[{self.name}]'."
        if (odd.str.fullmatch(_GROUPED_NUMBER) | odd.str.fullmatch(r"[-+]?\d*\.\d+")).all():
            raise InputError(
                f"{self.name} holds {odd.iloc[0]!r}. {about_marks(odd.iloc[0], decimal)} "
                + otherwise
            )
        with_unit = odd.str.fullmatch(
            r"-?([$€£¥] ?[\d.,]+|[\d.,]+ ?[%$€£¥])|\([\d.,]+\)|[\d.,]+-|\u2212[\d.,]+"
        ).all()
        is_fraction = (self._numbers[is_number] % 1 != 0).any()
        mostly = is_number.mean() > 0.9 and (
            is_fraction or names.mentions(self.name, names.QUANTITY)
        )
        if with_unit or mostly:
            raise InputError(
                f"{self.name} looks like numbers, but holds {odd.iloc[0]!r}. Save it as plain "
                f"numbers, with gaps left empty. {otherwise}"
            )

    def _is_unique(self) -> bool:
        filled = int(parsing.each_row(self._text, ~parsing.is_gap(self._text.dictionary)).sum())
        looks_so = filled >= _ROWS_TO_CALL_UNIQUE and self.distinct > 0.9 * filled
        # Exact repeats of whole rows are common in logs, so a few do not count.
        most = 0 if names.is_id_of(self.name, f"{names.USER}|{names.ITEM}") else 0.05
        return looks_so and self._profile.repeats(self.name) <= most


def roles_of(profile: Profile, columns: list[Column]) -> dict[str, Role]:
    """A role that the user has given is kept."""
    table = profile.table
    given = {
        key_of(feature.name): Role(feature.kind, "as given", _option(table, feature))
        for feature in table.features
    }
    if table.weight:
        given[key_of(table.weight)] = Role("weight", "how many rows each stands for; no feature")
    roles = {column.name: given.get(key_of(column.name)) or column.role() for column in columns}
    if unknown := [name for name in table.feature_names if key_of(name) not in map(key_of, roles)]:
        raise InputError(
            f"{unknown[0]} cannot be a feature: it is missing, the label or the domain."
        )
    return roles | {name: Role("left out", why) for name, why in profile.unusable.items()}


def _option(table: TableSource, feature: Feature) -> Any:
    setting = getattr(table, feature.kind)
    return setting[feature.name] if isinstance(setting, dict) else None


def time_column(columns: list[Column]) -> str | None:
    """The finest one."""
    found = sorted((c for c in columns if c.is_event_time), key=lambda c: -c.distinct)
    if found and not any(column.is_sortable for column in found):
        raise InputError(
            f"{found[0].name} holds dates that are not all like 2024-01-31, so their order is "
            "unclear. Add their form, such as 'data.time_format=%d/%m/%Y', or data.split=random."
        )
    return next((column.name for column in found if column.is_sortable), None)


def user_column(columns: list[Column]) -> str | None:
    return next((c.name for c in columns if names.is_id_of(c.name, names.USER)), None)


def crossed_columns(
    columns: list[Column], roles: dict[str, Role], user: str | None
) -> list[str] | None:
    """The user and the item. Where no name says which, the features with the most values."""
    ids = [c for c in columns if roles[c.name].kind == "categorical" and c.distinct >= _FEWEST_IDS]
    ids.sort(key=lambda c: (not names.is_id_of(c.name, names.ITEM), -c.distinct))
    users = [c.name for c in ids if key_of(c.name) == key_of(user or "")]
    found = list(dict.fromkeys([*users, *(column.name for column in ids)]))
    return found[:2] if len(found) > 1 else None
