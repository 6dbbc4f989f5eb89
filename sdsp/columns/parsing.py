"""Parsing values, whether they were saved as text, as a number or in a DataFrame.

Columns are dictionary arrays, so each of these rules runs once for a distinct value.
"""

import re
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Text: TypeAlias = pa.DictionaryArray  # of strings, with no nulls: a missing value is ""
LIST_SEPARATOR = "\x1f"  # between the items of a cell that was a list
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)$"
GAPS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"]
_TRUE, _FALSE = ("1", "true", "yes", "t", "y"), ("0", "false", "no", "f", "n")
_BOOLEANS = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
WHOLE_FLOATS_END = 2.0**53  # past it they are rounded, and keep a spelling that shows it


def as_text(column: pa.Array) -> Text:
    """7, 7.0 and " 7" are one value, and 007 is another."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.large_list(pa.string())), LIST_SEPARATOR)
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    coded = column.dictionary_encode()
    values, codes = _spelled(coded.dictionary).fill_null(""), coded.indices.cast(pa.int32())
    if codes.null_count:
        codes, values = codes.fill_null(len(values)), pa.concat_arrays([values, pa.array([""])])
    return pa.DictionaryArray.from_arrays(codes, values, safe=False)


def _spelled(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        whole = pc.and_(
            pc.equal(pc.floor(values), values), pc.less(pc.abs(values), WHOLE_FLOATS_END)
        )
        digits = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.is_nan(values), "", pc.coalesce(digits, values.cast(pa.string())))
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    text = pc.utf8_trim_whitespace(values.cast(pa.string()))
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFC")
    if pc.any(pc.ends_with(text, "0")).as_py() and pc.any(pc.match_substring(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
    truths = pc.is_in(text, pa.array(["True", "TRUE", "False", "FALSE"]))
    return pc.if_else(truths, pc.ascii_lower(text), text)


def each_row(text: Text, of_values: np.ndarray) -> np.ndarray:
    """From a result for each value of the dictionary to one for each row."""
    return np.asarray(of_values[text.indices.to_numpy()])


def normalised(values: list[str]) -> list[str]:
    """Spelled as they would be in a column."""
    return list(as_text(pa.array(values, pa.string())).to_pylist())


def compact(text: Text) -> Text:
    """With only the values in use in its dictionary, and each of them once."""
    used = pc.dictionary_encode(text.indices)
    return text.dictionary.take(used.dictionary).dictionary_encode().take(used.indices)


def is_empty(text: Text) -> np.ndarray:
    """For each row."""
    return each_row(text, flags(pc.equal(text.dictionary, "")))


def respelled(text: Text, values: pa.Array) -> Text:
    return pa.DictionaryArray.from_arrays(text.indices, values, safe=False)


def strings(text: Text) -> np.ndarray:
    """Its dictionary, as Python strings."""
    return np.asarray(text.dictionary.to_numpy(zero_copy_only=False))


def boolean_of(word: str) -> int | None:
    return _BOOLEANS.get(re.sub(r",0+$", "", word.lower()))


class BooleanSpellings:
    """Respells True, 1 or yes to match the known values, if those are all booleans or gaps."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known: dict[str, tuple[str, int | None]] = {}
        for value in known:
            if (meaning := self._meaning(value))[1] is not None:
                self._known[value] = meaning
            elif not {value.lower(), value.lower().rpartition("/")[2]} & {*GAPS}:
                self._known = {}
                break

    def applied_to(self, text: Text) -> Text:
        """A known value stays as it is, since it has weights of its own."""
        if not self._known:
            return text
        spelling = {meaning: value for value, meaning in self._known.items()}
        values = [
            own if own in self._known else spelling.get(self._meaning(own), own)
            for own in strings(text)
        ]
        return respelled(text, pa.array(values, pa.string()))

    @staticmethod
    def _meaning(value: str) -> tuple[str, int | None]:
        domain, _, word = value.rpartition("/")  # as in a column of data.per_domain
        return domain, boolean_of(word)


def flags(array: pa.Array) -> np.ndarray:
    return np.asarray(array.to_numpy(zero_copy_only=False), bool)


def is_gap(values: pa.Array) -> np.ndarray:
    return flags(pc.is_in(pc.ascii_lower(values), pa.array(GAPS)))


def rounded_ids(values: pa.Array) -> np.ndarray:
    """Such as 1.23457E+18, which is what spreadsheets and floats make of long ids."""
    if not pc.any(pc.match_substring(values, "+")).as_py():
        return np.zeros(len(values), bool)
    return flags(pc.match_substring_regex(values, r"^-?\d([.,]\d+)?[eE]\+[1-9]\d$"))


def parse_numbers(values: pa.Array, marks: str) -> np.ndarray:
    """NaN for a gap, and for what is not a number. `marks` is the decimal one, then any other."""
    decimal, thousands = marks[0], marks[1:]
    if thousands:
        grouped = rf"^[-+]?\d{{1,3}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$"
        plain = pc.replace_substring(values, thousands, "")
        values = pc.if_else(pc.match_substring_regex(values, grouped), plain, values)
    if decimal == ",":  # a point is then a thousands mark, or a mistake
        values = pc.replace_substring(pc.replace_substring(values, ".", "?"), ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(values, NUMBER), values, None)
    return np.asarray(pc.utf8_ltrim(numbers, "+").cast(pa.float64()).to_numpy(zero_copy_only=False))


def parse_times(values: pa.Array, pattern: str | None) -> np.ndarray:
    """Numbers as they are and dates as seconds, which keeps the order. NaN for the rest."""
    numbers = parse_numbers(values, ".")
    if not pattern and (is_gap(values) | ~np.isnan(numbers)).all():
        return numbers
    dates = pd.to_datetime(
        values.to_pandas(), format=pattern or "ISO8601", errors="coerce", utc=True
    )
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), float)


def hashes(text: Text) -> np.ndarray:
    """64 bits for each row, the same on every machine."""
    return each_row(text, pd.util.hash_array(strings(text), categorize=False))


def table_of(frame: pd.DataFrame) -> pa.Table:
    def column(values: pd.Series) -> pa.Array:
        kind = values.cat.categories.dtype if values.dtype == "category" else values.dtype
        if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
            values = values.astype(object)
        elif values.dtype.kind == "m":
            values = values.dt.total_seconds()
        if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
            values = values.map(_spelled_object, na_action="ignore").astype("str")
        return pa.array(values, from_pandas=True)

    columns = [column(values) for _, values in frame.items()]
    return pa.table(columns, names=list(map(str, frame.columns)))


def _spelled_object(value: object) -> str:
    is_list = isinstance(value, list | tuple | np.ndarray)
    return LIST_SEPARATOR.join(map(str, value)) if is_list else str(value)  # type: ignore[call-overload]
