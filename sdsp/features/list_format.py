"""How a column's lists are written, and how much of each is used."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.lists import WEIGHTED, Items
from sdsp.columns.parsing import Text

PADDINGS = ("0", "-1", "<pad>", "<PAD>", "[PAD]", "PAD", "pad")
ROWS_TO_JUDGE = 10_000


@dataclass(frozen=True)
class ListFormat:
    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}

    separator: str = "|"
    length: int = 16
    latest: Literal["last", "first"] = "last"  # the end that is kept
    padding: str | None = None  # "" for none. This and the next are found from the first rows
    weighted: bool | None = None
    items_of: str | None = None  # the categorical feature whose values it lists, as a sequence

    def found_in(self, lists: Text) -> Self:
        """With what it leaves open."""
        lists = parsing.compact(lists.filter(~parsing.is_empty(lists))[:ROWS_TO_JUDGE])
        items, weighted = Items.of(lists.dictionary, [self.separator]), self.weighted
        if weighted is None:
            weighted = _has_weights(parsing.compact(items.without(PADDINGS).text).dictionary)
        items = items.with_weights() if weighted else items
        found = next((value for value in PADDINGS if _pads(value, items)), "")
        padding = found if self.padding is None else self.padding
        return replace(self, padding=padding, weighted=weighted)


def _has_weights(items: pa.Array) -> bool:
    """A name and a whole number, as in brand:7, is more likely an id, and 12:30 a time."""

    def match(pattern: str) -> np.ndarray:
        return parsing.flags(pc.match_substring_regex(items, pattern))

    are_counts = match(r"^\d+ ?: ?\d+$").all() and not match(r"^\d\d?:[0-5]\d$").all()
    return bool(len(items) and match(WEIGHTED).all() and (are_counts or match(r":.*\.\d").any()))


def _pads(value: str, items: Items) -> bool:
    """0 can be a real item. As padding it comes in runs, or ends many lists of one length."""
    is_it = parsing.each_row(items.text, parsing.flags(pc.equal(items.text.dictionary, value)))
    if not is_it.any() or value not in ("0", "pad"):
        return bool(is_it.any())
    follows = np.diff(items.owners) == 0  # another item of the same list
    lengths = np.bincount(items.owners)
    only_ends = np.ptp(lengths) == 0 and lengths[0] > 1 and not (is_it[:-1] & follows).any()
    in_runs = (is_it[1:] & is_it[:-1] & follows).sum() > is_it.sum() / 4
    return bool(in_runs or (only_ends and is_it.sum() > len(lengths) / 10))
