"""Numbers as people write them: 1,234.5, 1.234,5, USD 12, (3.50) and 12%.

Most can be read in only one way. The decimal mark matters for those like 1.049 and 1,049.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns.parsing import flags, is_gap

_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)$"
_LONGEST = 100
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_THOUSANDS = rf"(?:[,'\x{{2019}}]|{_SPACE})"
_GROUPED = rf"^[-+]?[1-9]\d{{0,2}}(,\d\d)*({_THOUSANDS}\d{{3}})+(\.\d*)?$"
_CURRENCY = (
    r"(?:[A-Z]{1,2}\$|\p{Sc}|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|"
    r"RON|RUB|UAH|TRY|BRL|MXN|ARS|CLP|COP|ZAR|NGN|EGP|AED|SAR|ILS|KRW|SGD|HKD|TWD|THB|IDR|MYR|PHP|"
    r"VND|kr\.?|zł|Kč|Rs\.?|Rp|元|円)"
)


class Marks(NamedTuple):
    """What is known of a file's numbers."""

    decimal: str | None = None
    doubts_point: bool = False  # if not, and nothing else tells, 1.049 is read as programs write it


class Doubt(NamedTuple):
    values: np.ndarray  # whether it is about each
    problem: str


class Numbers:
    """The distinct values of one column, read as numbers."""

    def __init__(self, text: pa.Array, marks: Marks) -> None:
        self._text, self._marks = text, marks
        self._plain = plain_numbers(text)
        is_plain = (~np.isnan(self._plain) | is_gap(text)).all()
        self._is_settled = is_plain and marks.decimal != "," and not marks.doubts_point

    @cached_property
    def values(self) -> np.ndarray:
        """NaN for a gap, and for what is not a number."""
        if self._is_settled:
            return self._plain
        point, comma = self._readings
        first, second = (comma, point) if self._decimal == "," else (point, comma)
        return np.where(np.isnan(first), second, first)

    @cached_property
    def shown_marks(self) -> dict[str, np.ndarray]:
        """For each decimal mark, the values that can only be read with it, if there are any."""
        point, comma = map(np.isnan, self._readings)
        only = {".": comma & ~point, ",": point & ~comma}
        return {mark: values for mark, values in only.items() if values.any()}

    @cached_property
    def two_ways(self) -> np.ndarray:
        point, comma = self._readings
        return np.asarray((point < comma) | (point > comma))

    @cached_property
    def currencies(self) -> list[str]:
        if self._is_settled:
            return []
        found = pc.extract_regex(self._text, f"(?P<name>{_CURRENCY})")
        names = found.filter(~np.isnan(self.values)).drop_null().field("name")
        return sorted(names.unique().to_pylist())

    def doubt(self) -> Doubt | None:
        """Why `values` may be wrong."""
        if self._is_settled:
            return None
        if len(self.currencies) > 1:
            last = flags(pc.match_substring(self._text, self.currencies[-1]))
            names = " and ".join(self.currencies[:3])
            return Doubt(last, f"amounts in {names}. Convert them to one, or leave the column out.")
        if not self.two_ways.any():
            return None
        if other := [own for mark, own in self.shown_marks.items() if mark != self._decimal]:
            beside = self._text[int(other[0].argmax())].as_py()
            return Doubt(self.two_ways, f"{TWO_WAYS}, beside {beside!r}. {SETTLE}")
        has_comma = flags(pc.match_substring(self._text, ","))
        doubted = self.two_ways & (has_comma | self._marks.doubts_point)
        if not self._marks.decimal and not self.shown_marks and doubted.any():
            return Doubt(doubted, f"{TWO_WAYS}. {SETTLE}")
        return None

    @property
    def _decimal(self) -> str:
        return self._marks.decimal or next(iter(self.shown_marks), ".")

    @cached_property
    def _readings(self) -> tuple[np.ndarray, np.ndarray]:
        """With a decimal point, and with a decimal comma."""
        is_short = pc.less(pc.binary_length(self._text), _LONGEST)  # a list's cell can be huge
        text, scale = pc.if_else(is_short, self._text, ""), np.ones(len(self._text))
        if pc.any(pc.match_substring_regex(text, r"[^\d.,]")).as_py():
            scale[flags(pc.ends_with(text, "%"))] = 100
            text = _without_units(text)
        swapped = text
        for old, new in (",\0", ".,", "\0."):
            swapped = pc.replace_substring(swapped, old, new)
        return _with_point(text) / scale, _with_point(swapped) / scale


TWO_WAYS = "a number whose mark could be a decimal one or part thousands"
SETTLE = "Say which the decimal mark is, with data.decimal=. or data.decimal=,"


def plain_numbers(values: pa.Array) -> np.ndarray:
    """Those that are written as programs write them, and NaN for the rest."""
    numbers = pc.if_else(pc.match_substring_regex(values, _PLAIN), values, None)
    return np.asarray(pc.utf8_ltrim(numbers, "+").cast(pa.float64()).to_numpy(zero_copy_only=False))


def _with_point(text: pa.Array) -> np.ndarray:
    if pc.any(grouped := pc.match_substring_regex(text, _GROUPED)).as_py():
        text = pc.if_else(grouped, pc.replace_substring_regex(text, _THOUSANDS, ""), text)
    return plain_numbers(text)


def _without_units(text: pa.Array) -> pa.Array:
    for pattern, replacement in (
        (r"\x{2212}", "-"),
        (rf"^([-+(]?){_CURRENCY}{_SPACE}*", r"\1"),
        (rf"{_SPACE}*(?:{_CURRENCY}|%)(\)?)$", r"\1"),
        (r"^\((.+)\)$|^(\d.*)-$", r"-\1\2"),  # as accountants write a loss
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
