"""Whether a column holds lists or vectors, and how they are written."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.lists import BRACKETED, Items, unwrapped
from sdsp.columns.numbers import plain_numbers
from sdsp.columns.parsing import LIST_SEPARATOR, Text
from sdsp.drafting import names
from sdsp.drafting.role import Role
from sdsp.features.kinds.vector import MAX_WIDTH
from sdsp.features.list_format import ListFormat

_CELLS_TO_JUDGE = 2_000
_NESTED = r"""^.[^"']*[\[{]|^\{.*["']\s*:\s*[^-\d\s]"""


def list_role(name: str, text: Text, declared: str | None, are_numbers: bool) -> Role | None:
    """`declared` is a type that the file gives it. `are_numbers` is for cells such as 3,15."""
    cells = text.dictionary.filter(~parsing.is_gap(text.dictionary))
    cells = unwrapped(cells.take(np.arange(0, len(cells), -(-len(cells) // _CELLS_TO_JUDGE))))
    if _share(cells, BRACKETED) > 0.5 and _share(cells, _NESTED) > 0.1:
        return Role("left out", "it is nested")
    if not (separator := _separator(name, cells, declared, are_numbers)):
        return None
    items = Items.of(cells, [separator])
    lengths = items.lengths(len(cells))
    widths = np.unique(lengths[lengths > 0])
    spelled = pc.replace_substring(items.text.dictionary_decode(), ",", ".")
    numbers = plain_numbers(spelled)
    is_fractional = (numbers % 1 > 0).mean() > 0.2 or declared == "float_seq"
    is_named = names.mentions(name, names.VECTOR) and len(widths) == 1
    if len(numbers) and not np.isnan(numbers).any() and (is_fractional or is_named):
        if len(widths) > 1 or widths[0] > MAX_WIDTH:
            sizes = f"{widths[0]:,} to {widths[-1]:,}" if len(widths) > 1 else f"over {MAX_WIDTH:,}"
            return Role("left out", f"its cells have {sizes} numbers")
        return Role("vector", f"{widths[0]:,} numbers")
    if not len(widths):
        return Role("left out", "its lists are empty")
    form = ListFormat(separator).found_in(text)
    longest = int(items.without([form.padding or ""]).lengths(len(cells)).max())
    note = f"lists of up to {longest:,} items" + " with weights" * bool(form.weighted)
    note += f", of which the last {form.length} are used" * (longest > form.length)
    is_usual = not (form.padding or form.weighted or longest > form.length)
    return Role(
        "multi_valued",
        note,
        separator if is_usual else {k: v for k, v in asdict(form).items() if v is not None},
    )


def _separator(name: str, cells: pa.Array, declared: str | None, are_numbers: bool) -> str | None:
    if _share(cells, LIST_SEPARATOR) or _share(cells, BRACKETED) > 0.9 or declared == "list":
        return "|"
    if declared in ("token_seq", "float_seq"):
        return " "
    if _share(cells, "\x02") or _share(cells, r"\|") > 0.1:
        return "\x02" if _share(cells, "\x02") else "|"
    is_named = names.mentions(name, f"{names.LIST}|{names.HISTORY}|{names.VECTOR}")
    # An amount with marks between its thousands seldom begins with three digits.
    are_ids = _share(cells, r"^\d{3}([, ]\d{3})*$") > 0.95 and _share(cells, r"\D.*\D") > 0.1
    if are_numbers and not are_ids and (not is_named or names.mentions(name, names.QUANTITY)):
        return None
    if _share(cells, r"^-?\d+(,\d+)?( -?\d+(,\d+)?)+$") > 0.9:  # with decimal commas
        return " "
    for mark, pattern in ((";", ";"), (",", ", ?"), ("^", r"\^"), (">", " ?> ?"), (" ", " +")):
        code = r"[\w.:+-]*\d[\w.:+-]*" + r"(,\d+)?" * (mark == ";")  # a word with a digit in it
        are_codes = _share(cells, f"^{code}({pattern}{code})*$") > 0.9
        # A space also parts the words of one value, as in Science Fiction.
        fits_name = is_named and (mark != " " or names.mentions(name, names.HISTORY))
        are_words = mark == ";" and _share(cells, r"^[\w-]+(;[\w-]+)*$") > 0.9
        if _share(cells, pattern) > 0.1 and (are_codes or fits_name or are_words):
            return mark
    return None


def _share(cells: pa.Array, pattern: str) -> float:
    return float(parsing.flags(pc.match_substring_regex(cells, pattern)).mean())
