"""What each column of a log is for."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.chunk import ROUNDED, key_of
from sdsp.columns.numbers import SETTLE, TWO_WAYS, Doubt
from sdsp.data.sources.table import TableSource
from sdsp.data.splits.by_column import spells_a_split
from sdsp.drafting import names
from sdsp.drafting.event_time import date_parts, holds_times
from sdsp.drafting.leaks import leak_in
from sdsp.drafting.list_roles import list_role
from sdsp.drafting.profile import Profile
from sdsp.drafting.role import Role
from sdsp.errors import InputError
from sdsp.features.feature import Feature
from sdsp.wording import listed

FEWEST_IDS = 20
_ROWS_TO_CALL_UNIQUE = 50


class Column:
    def __init__(self, name: str, profile: Profile) -> None:
        self.name, self._profile, self._text = name, profile, profile.sample[name]
        present = ~parsing.is_gap(self._text.dictionary)
        self._values = pd.Series(parsing.strings(self._text)[present], dtype="str")
        self._read = profile.numbers(name)
        self._all_numbers, self._declared = self._read.values, profile.declared.get(key_of(name))
        self._numbers = self._all_numbers[present]
        self.distinct = len(self._values)
        self.about = f"{'at least ' * profile.is_sampled}{self.distinct:,} values"
        self._in_sample = " in the sample" * profile.is_sampled

    def role(self) -> Role:
        if key_of(self.name) == key_of(self._profile.table.split_column or ""):
            return Role("left out", "it gives the split")
        if spells_a_split(self._text):
            return Role("left out", "it holds a split of the file's own")
        if reason := self._reason_by_name():
            return Role("left out", reason)
        splitting = [self._profile.table.time or "", *date_parts(self._profile)]
        if holds_times(self.name, self._text) or key_of(self.name) in map(key_of, splitting):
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
        about, is_number = self.about, ~np.isnan(self._numbers)
        if role := list_role(self.name, self._text, self._declared, is_number.all()):
            return role
        is_code = names.is_id(self.name) or self._values.str.match(r"0\d").any()
        is_code |= names.mentions(self.name, names.VERSION)
        if self._declared == "token" or (is_code and self._declared != "float"):
            return Role("categorical", about)
        is_quantity = names.mentions(self.name, names.QUANTITY) and not names.mentions(
            self.name, "range|bin|bucket|group|type"
        )
        if not is_number.all():
            self._refuse_if_meant_as_numbers(is_number, is_quantity)
            return Role("categorical", about)
        is_quantity |= self._declared == "float" or bool(self._read.currencies)
        is_quantity |= self._values.str.contains(r"\D\d{3}$").any()  # as in 1,000
        if self.distinct <= 2 or not (is_quantity or (self._numbers % 1 > 0).any()):
            return Role("categorical", about)
        if len(self._read.currencies) > 1:
            return Role("left out", f"amounts in {listed(self._read.currencies, 3)}")
        self._refuse_if_in_doubt()
        low, high = self._numbers.min(), self._numbers.max()
        return Role("numeric", f"{low:g} to {high:g}{self._in_sample}")

    def _refuse_if_in_doubt(self) -> None:
        read, doubt = self._read, self._read.doubt()
        # Decimals would also come with one or two digits, and seldom with none.
        is_whole = ~read.two_ways & ~np.isnan(read.values)
        is_unsettled = not (read.shown_marks or self._profile.table.decimal_mark)
        has_points = self._profile.marks[key_of(self.name)].decimal == "." and self._is_written
        if is_unsettled and has_points and read.two_ways.sum() >= 10 and is_whole.mean() > 0.02:
            points = read.two_ways & parsing.flags(pc.match_substring(self._text.dictionary, "."))
            doubt = Doubt(points, f"{TWO_WAYS}. {SETTLE}") if points.any() else doubt
        if doubt:
            value = self._text.dictionary[int(doubt.values.argmax())].as_py()
            raise InputError(f"{self.name} holds {value!r}, {doubt.problem}")

    @property
    def _is_written(self) -> bool:
        forms = (reader.form for reader in self._profile.table.readers)
        return any(form and form.separator for form in forms)

    def _refuse_if_meant_as_numbers(self, is_number: np.ndarray, is_quantity: bool) -> None:
        """Sizes with an XL among them are codes. Prices with a `free` would be misread as such."""
        odd, numbers = self._values[~is_number], self._numbers[is_number]
        if (numbers % 1 > 0).any():
            are_numbers = len(numbers) > 20 and (is_quantity or not odd.str.contains(r"\d").any())
        else:
            are_numbers = len(numbers) > 100 and is_quantity
        if are_numbers and is_number.mean() > 0.9:
            raise InputError(
                f"{self.name} looks like numbers, but holds {odd.iloc[0]!r}. Leave such cells "
                f"empty. If it holds categories, add 'data.categorical=[{self.name}]'."
            )

    def _is_unique(self) -> bool:
        filled = int(self._profile.is_filled(self.name).sum())
        looks_so = filled >= _ROWS_TO_CALL_UNIQUE and self.distinct > 0.9 * filled
        # Exact repeats of whole rows are common in logs, so a few do not count.
        most = 0 if names.is_id_of(self.name, f"{names.USER}|{names.ITEM}") else 0.05
        return looks_so and self._profile.repeats(self.name) <= most


def roles_of(profile: Profile, columns: list[Column], ids: list[str]) -> dict[str, Role]:
    """A role that the user has given is kept. `ids` were named as the user and the item."""
    table = profile.table
    given = {
        key_of(feature.name): Role(feature.kind, "as given", _option(table, feature))
        for feature in table.features
    }
    if table.weight:
        given[key_of(table.weight)] = Role("weight", "how many rows each stands for; no feature")
    for column in (column for column in columns if column.name in ids):
        role = given.setdefault(key_of(column.name), Role("categorical", column.about))
        if role.kind != "categorical":
            raise InputError(
                f"{column.name} is the user or the item, so it cannot be in data.{role.kind}."
            )
    roles = {column.name: given.get(key_of(column.name)) or column.role() for column in columns}
    if unknown := [name for name in table.feature_names if key_of(name) not in map(key_of, roles)]:
        raise InputError(
            f"{unknown[0]} cannot be a feature: it is missing, the label or the domain."
        )
    return roles | {name: Role("left out", why) for name, why in profile.unusable.items()}


def _option(table: TableSource, feature: Feature) -> Any:
    setting = getattr(table, feature.kind)
    return setting[feature.name] if isinstance(setting, dict) else None
