"""Parsing values, whether they were saved as text, as a number or in a DataFrame.

Columns are dictionary arrays, so each of these rules runs once for a distinct value.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Text: TypeAlias = pa.DictionaryArray  # of strings, with no nulls: a missing value is ""
LIST_SEPARATOR = "\x1f"  # between the items of a cell that was a list
GAPS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", "nat", "-", "--", "?"]
GAPS += ["\u2013", "\u2014", "#div/0!", "#value!", "#ref!", "#num!"]
_TRUE, _FALSE = ("1", "true", "yes", "t", "y"), ("0", "false", "no", "f", "n")
_BOOLEANS = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
_OTHER_BYTES = pa.LargeBinaryArray | pa.FixedSizeBinaryArray
WHOLE_FLOATS_END = 2.0**53  # past it they are rounded, and keep a spelling that shows it


def as_text(column: pa.Array) -> Text:
    """7, 7.0 and " 7" are one value, and 007 is another."""
    if is_list(column.type):
        column = _joined(column)
    if isinstance(column, pa.ExtensionArray):  # such as a UUID
        column = column.storage
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    coded = column.dictionary_encode()
    values, codes = _spelled(coded.dictionary).fill_null(""), coded.indices.cast(pa.int32())
    if codes.null_count:
        codes, values = codes.fill_null(len(values)), pa.concat_arrays([values, pa.array([""])])
    return pa.DictionaryArray.from_arrays(codes, values, safe=False)


def is_list(kind: pa.DataType) -> bool:
    """A map is one too, of keys with values."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.MapType)


def is_flat(kind: pa.DataType) -> bool:
    """Whether `as_text` can spell it: plain values, their lists, and ids with weights."""
    inner = kind.field(0).type if is_list(kind) else kind
    if is_list(kind) and pa.types.is_struct(inner) and inner.num_fields == 2:
        item, weight = (own.type for own in inner)
        is_number = pa.types.is_floating(weight) or pa.types.is_integer(weight)
        return is_number and not pa.types.is_nested(item)
    return not pa.types.is_nested(inner)


def _joined(lists: pa.Array) -> pa.Array:
    """Without the nulls in them."""
    if pa.types.is_map(lists.type):
        lists = lists.cast(pa.list_(pa.struct(list(lists.type.field(0).type))))
    items, lengths = lists.flatten(), pc.list_value_length(lists).fill_null(0).to_numpy()
    if pa.types.is_struct(items.type) and is_flat(lists.type):
        parts = (as_text(own).dictionary_decode() for own in items.flatten())
        items = pc.binary_join_element_wise(*parts, ":")
    text = as_text(items)
    present = ~is_empty(text)
    offsets = np.append(0, present.cumsum())[np.append(0, lengths.cumsum())]
    spelled = text.filter(present).dictionary_decode()
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, spelled), LIST_SEPARATOR)


def _of_bytes(value: bytes | None) -> str | None:
    try:
        return value.decode() if value is not None else None
    except UnicodeError:
        return value.hex() if value else None


def _spelled(values: pa.Array) -> pa.Array:
    if pa.types.is_decimal(values.type):
        values = pc.replace_substring_regex(values.cast(pa.string()), r"^0E-\d+$", "0")
    if pa.types.is_binary(values.type) or isinstance(values, _OTHER_BYTES):
        values = pa.array(map(_of_bytes, values.to_pylist()), pa.string())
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
            if isinstance(next(iter(values.dropna()), None), list | np.ndarray):
                with suppress(pa.ArrowException, OverflowError):  # as lists, if they have one type
                    if is_flat((lists := pa.array(values, from_pandas=True)).type):
                        return lists
            values = values.map(spelled_object, na_action="ignore").astype("str")
        return pa.array(values, from_pandas=True)

    columns = [column(values) for _, values in frame.items()]
    return pa.table(columns, names=list(map(str, frame.columns)))


def spelled_object(value: object) -> str:
    if isinstance(value, dict):
        return LIST_SEPARATOR.join(f"{item}:{weight}" for item, weight in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return LIST_SEPARATOR.join(map(_spelled_item, value))
    return _of_bytes(value) or "" if isinstance(value, bytes) else str(value)


def _spelled_item(item: object) -> str:
    if isinstance(item, tuple | list | dict):  # an id and its weight
        return ":".join(map(spelled_object, item.values() if isinstance(item, dict) else item))
    return "" if item is None or item is pd.NA or item != item else spelled_object(item)
