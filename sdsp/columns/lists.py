"""Cells that hold several items: a|b, a b, [1, 2], {"a": 0.5} and the lists of Parquet and JSON."""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.numbers import plain_numbers
from sdsp.columns.parsing import LIST_SEPARATOR, Text

SEPARATORS = "|;,^>\x02 "
BRACKETED = r"(?s)^(\[.*\]|\{.*\}|\((.*,.*)?\))$"
WEIGHTED = r"^(?P<item>.+?) ?: ?(?P<weight>-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)$"
_ITEM = r"""\s*(?:"([^"]*)"|'([^']*)'|(?:None|null|NULL|nan|NaN|<NA>)\s*(?:,|$)|([^,]+))\s*,?"""


class Items(NamedTuple):
    """Those of some cells, in order."""

    text: Text
    owners: np.ndarray  # each item's cell
    weights: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array, separators: Iterable[str], brackets: bool = True) -> Self:
        """Without empty items and nulls. Later separators count in cells that lack the first."""
        parted = _parted(unwrapped(cells) if brackets else cells, separators, brackets)
        split = pc.split_pattern(parted, LIST_SEPARATOR)
        text, owners = parsing.as_text(split.flatten()), pc.list_parent_indices(split).to_numpy()
        return cls(text, owners, np.ones(len(owners), np.float32)).without([""])

    def without(self, values: Iterable[str]) -> Self:
        unwanted = parsing.flags(pc.is_in(self.text.dictionary, pa.array(values, pa.string())))
        return self.where(~parsing.each_row(self.text, unwanted)) if unwanted.any() else self

    def where(self, keep: np.ndarray) -> Self:
        return type(self)(self.text.filter(keep), self.owners[keep], self.weights[keep])

    def with_weights(self) -> Self:
        """Each `id:weight` becomes an id with that weight."""
        ids, weights = pc.extract_regex(self.text.dictionary, WEIGHTED).flatten()
        text = parsing.as_text(pc.coalesce(ids, self.text.dictionary)).take(self.text.indices)
        numbers = np.nan_to_num(plain_numbers(weights), nan=1)
        return type(self)(text, self.owners, parsing.each_row(self.text, numbers))

    def lengths(self, cells: int) -> np.ndarray:
        return np.bincount(self.owners, minlength=cells)


def vectors_of(cells: pa.Array) -> pa.ListArray:
    """Of text, with NaN for an item that is no number."""
    cells = unwrapped(cells)
    has_other = pc.match_substring_regex(
        cells, r"[|;]|\d +-?\d"
    )  # then a comma is the decimal mark
    cells = pc.if_else(has_other, pc.replace_substring(cells, ",", "."), cells)
    cells = pc.if_else(parsing.is_gap(cells), "", pc.utf8_trim(cells, "[]{}() \n"))
    if pc.any(pc.match_substring(cells, "np.")).as_py():
        cells = _without_numpy(cells)
    for mark in (*SEPARATORS, LIST_SEPARATOR):
        cells = pc.replace_substring(cells, mark, " ")
    split = pc.ascii_split_whitespace(pc.if_else(pc.equal(cells, ""), None, cells))
    numbers = pa.array(plain_numbers(split.values), pa.float32())
    return pa.ListArray.from_arrays(split.offsets, numbers)


def unwrapped(cells: pa.Array) -> pa.Array:
    """torch, NumPy, Spark and R print a list inside a call, as in tensor([1, 2])."""
    if not pc.any(pc.ends_with(cells, ")")).as_py():
        return cells
    cells = pc.replace_substring_regex(cells, r"(?s)^(?:tensor|array)\((\[.*\])[^\]]*\)$", r"\1")
    return pc.replace_substring_regex(cells, r"^(?:WrappedArray|ArraySeq|List|c)\((.*)\)$", r"[\1]")


def _parted(cells: pa.Array, separators: Iterable[str], brackets: bool) -> pa.Array:
    """With LIST_SEPARATOR between the items."""
    first, *others = separators
    parted = pc.replace_substring(cells, first, LIST_SEPARATOR)
    if others:
        is_whole = pc.invert(pc.match_substring(parted, LIST_SEPARATOR))
        rest = parted.filter(is_whole)
        for separator in others:
            rest = pc.replace_substring(rest, separator, LIST_SEPARATOR)
        parted = pc.replace_with_mask(parted, is_whole, rest)
    if brackets and pc.any(bracketed := pc.match_substring_regex(cells, BRACKETED)).as_py():
        # Not [a]|[b], whose items have brackets of their own.
        own = pc.and_not(bracketed, pc.match_substring_regex(cells, r"^[^,\"']*[\])}][|;^\x1f]"))
        return pc.replace_with_mask(parted, own, _unbracketed(cells.filter(own)))
    return parted


def _unbracketed(cells: pa.Array) -> pa.Array:
    inner = _without_numpy(pc.utf8_slice_codeunits(cells, 1, -1))
    inner = pc.replace_substring_regex(inner, r"""(["']): ?([-\d.e]+)""", r":\2\1")  # a dictionary
    is_spaced = pc.match_substring_regex(inner, r"^(\s*([-\d.e+]+|nan|None))*\s*$")  # as by NumPy
    inner = pc.if_else(is_spaced, pc.replace_substring_regex(inner, r"\s+", ","), inner)
    parted = pc.replace_substring_regex(inner, _ITEM, rf"\1\2\3{LIST_SEPARATOR}")
    parted = pc.replace_substring(parted, f"{LIST_SEPARATOR},", LIST_SEPARATOR)
    parted = pc.utf8_ltrim(parted, ",")
    if pc.any(escaped := pc.match_substring(cells, "\\")).as_py():
        pairs = zip(
            cells.filter(escaped).to_pylist(), parted.filter(escaped).to_pylist(), strict=True
        )
        return pc.replace_with_mask(parted, escaped, pa.array([_unescaped(*p) for p in pairs]))
    return parted


def _unescaped(cell: str, otherwise: str) -> str:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if (joined := parsing.spelled_object(parse(cell))).encode():
                return joined
    return otherwise


def _without_numpy(cells: pa.Array) -> pa.Array:
    """NumPy 2 prints a list's numbers as np.int64(7)."""
    return pc.replace_substring_regex(cells, r"np\.\w+\(([^)]*)\)?", r"\1")
