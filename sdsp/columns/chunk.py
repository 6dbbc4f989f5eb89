"""Some rows of a file, whose columns can be asked for by name and by meaning."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns import parsing
from sdsp.columns.numbers import Marks, Numbers
from sdsp.columns.parsing import Text
from sdsp.errors import InputError, suggestion

PATH_NAMES = ("file", "folder")  # the other columns of a path are its key=value parts
ROUNDED = (
    "an id that has been rounded as a float, so that several may now be one. Keep such ids as "
    "text or integers all the way: in pandas, with dtype=str or Int64."
)


_LABELS = {"-1": -1, "+1": 1, "\0": 0, "\1": 1}  # the last are a database's bits
MAX_CELL_BYTES = 2**20  # docs/data.md states it
TOO_LONG = "holds over 1 MiB, which is the most for one cell."
_DECLARED_TYPE = re.compile(r":((?:token|float)(?:_seq)?)\s*$")


def name_and_type(header: str) -> tuple[str, str | None]:
    """RecBole's files give each column a type, as in `user_id:token`."""
    name, *kind = _DECLARED_TYPE.split(header)
    return name.strip(), next(iter(kind), None)


@lru_cache(2**14)  # each look-up of a column asks for every name
def key_of(name: str) -> str:
    """`User ID` finds the column `user_id`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name_and_type(name)[0]).casefold())


def find(name: str, names: Iterable[str], origin: str) -> str | None:
    found = [other for other in names if key_of(other) == key_of(name)]
    found = [other for other in found if other.strip() == name] or found
    if len(found) > 1:
        raise InputError(f"{origin} has several columns that could be {name!r}: {found}.")
    return found[0] if found else None


def missing_columns(
    missing: list[str], names: list[str], origin: str, no_header: bool
) -> InputError:
    """With the setting that would mend it, if the first line does not look like a header."""
    said = f"These columns are missing: {', '.join(missing)}. {origin}"
    if no_header and len(list(filter(None, names))) == 1:
        return InputError(
            f"{said} begins with the one column {''.join(names)[:120]!r}. If that is its header, "
            "give the mark between the names as data.separator."
        )
    shown = ", ".join(name[:30] for name in names[:40])
    hint = suggestion(missing[0], names) if names else ""
    hint = hint if hint.startswith("Did you") else ""
    advice = "If it has no header, name its columns in data.columns."
    return InputError(f"{said} has: {shown}. {hint or (advice if no_header else '')}".strip())


@dataclass(frozen=True)
class Chunk:
    table: pa.Table
    origin: str = "The DataFrame"
    positions: np.ndarray | None = None  # each row's number in its file, from 1
    from_path: Mapping[str, str] = field(default_factory=dict)  # file, folder and partition keys
    marks: Marks = field(default_factory=Marks)
    is_text: bool = False
    _texts: dict[str, Text] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def has_own(self, name: str) -> bool:
        return find(name, self.table.column_names, self.origin) is not None

    def has(self, name: str) -> bool:
        return self.has_own(name) or find(name, self.from_path, self.origin) is not None

    def require(self, names: Iterable[str]) -> None:
        wanted = list(dict.fromkeys(names))
        if missing := [name for name in wanted if not self.has(name)]:
            no_header = self.is_text and not any(map(self.has_own, wanted))
            raise missing_columns(missing, self.table.column_names, self.origin, no_header)

    def where(self, keep: np.ndarray) -> Self:
        if keep.all():
            return self
        return replace(self, table=self.table.filter(keep), positions=self._positions()[keep])

    def lacks(self, name: str) -> np.ndarray:
        """The rows that `filled` would give a value."""
        return np.full(len(self), not self.has_own(name))

    def filled(self, name: str, column: pa.Array) -> Self:
        """A column that it has already is left as it is."""
        if self.has_own(name):
            return self
        return replace(self, table=self.table.append_column(name, column))

    def raw(self, name: str) -> pa.Array:
        self.require([name])
        if (own := find(name, self.table.column_names, self.origin)) is not None:
            return self.table.column(own).combine_chunks()
        return self.of_path(name)

    def of_path(self, name: str) -> Text | None:
        if (key := find(name, self.from_path, self.origin)) is None:
            return None
        return pa.DictionaryArray.from_arrays(np.zeros(len(self), np.int32), [self.from_path[key]])

    def text(self, name: str) -> Text:
        if name not in self._texts:
            try:
                self._texts[name] = parsing.as_text(self.raw(name))
            except pa.ArrowException as error:
                reason = error if parsing.is_flat(self.raw(name).type) else "it is nested."
                raise InputError(
                    f"{self.origin}: cannot read the column {name}: {reason}"
                ) from None
            sizes = pc.binary_length(self._texts[name].dictionary).to_numpy()
            if sizes.max(initial=0) > MAX_CELL_BYTES:
                row = int(parsing.each_row(self._texts[name], sizes).argmax())
                raise InputError(f"{self.place_of(row)}: {name} {TOO_LONG}")
        return self._texts[name]

    def ids(self, name: str) -> Text:
        text = self.text(name)
        rounded = parsing.rounded_ids(text.dictionary)  # which can have values that no row has
        if rounded.any() and (wrong := parsing.each_row(text, rounded)).any():
            self.refuse(wrong, text, f"{name} holds {{}}, {ROUNDED}")
        return text

    def keys(self, name: str, spellings: parsing.BooleanSpellings) -> Text:
        """Ids to find in a side table. Only `ScoringChunk` respells them."""
        return self.ids(name)

    def numbers(self, name: str) -> np.ndarray:
        """NaN for a gap."""
        raw = self.raw(name)
        if pa.types.is_floating(raw.type) or pa.types.is_integer(raw.type):
            return np.asarray(raw.to_numpy(zero_copy_only=False), float)
        # Not `text`, to which 1.000 is 1.
        is_written = pa.types.is_string(raw.type) or pa.types.is_large_string(raw.type)
        if is_written:
            coded = raw.cast(pa.string()).fill_null("").dictionary_encode()
            text = parsing.respelled(coded, pc.utf8_trim_whitespace(coded.dictionary))
        else:
            text = self.text(name)
        numbers = Numbers(text.dictionary, self.marks_of(name))
        if (doubt := numbers.doubt()) and (wrong := parsing.each_row(text, doubt.values)).any():
            self.refuse(wrong, text, f"with {{}}, {name} holds {doubt.problem}")
        return self._checked(name, text, numbers.values, "a value that is not a number.")

    def marks_of(self, name: str) -> Marks:
        """A side table's columns, which are dictionaries, were read with their own."""
        kind = self.raw(name).type
        is_written = pa.types.is_string(kind) or pa.types.is_large_string(kind)
        return self.marks if is_written else Marks(".")

    def labels(self, name: str, above: float | None) -> np.ndarray:
        """1, 0 or -1, or NaN for a gap."""
        if above is not None:
            ratings = self.numbers(name)
            return np.where(np.isnan(ratings), np.nan, ratings > above)
        text = self.text(name)
        words = [re.sub(r"^([-+]1)[.,]0+$", r"\1", word) for word in parsing.strings(text)]
        parsed = np.array([_LABELS.get(word, parsing.boolean_of(word)) for word in words], float)
        problem = "more than 0/1, -1/1, true/false or yes/no."
        if {*words} & {*self.table.column_names} - {""}:
            problem += (
                " If that row is a header, its columns are in another order than the first's."
            )
        elif (np.isnan(parsed) & ~np.isnan(Numbers(text.dictionary, self.marks).values)).any():
            problem += " For ratings or counts, set data.positive_above."
        return self._checked(name, text, parsed, problem)

    def place_of(self, row: int) -> str:
        return f"{self.origin}, row {self._positions()[row]:,}"

    def refuse(self, wrong: np.ndarray, text: Text, problem: str) -> NoReturn:
        """`problem` has {} where the first wrong row's value goes."""
        row = int(wrong.argmax())
        value = repr(text[row].as_py()[:80].replace(parsing.LIST_SEPARATOR, "|"))
        raise InputError(f"{self.place_of(row)}: {problem.replace('{}', value, 1)}")

    def _checked(self, name: str, text: Text, parsed: np.ndarray, problem: str) -> np.ndarray:
        wrong = parsing.each_row(text, np.isnan(parsed) & ~parsing.is_gap(text.dictionary))
        if wrong.any():
            self.refuse(wrong, text, f"with {{}}, {name} holds {problem}")
        return parsing.each_row(text, parsed)

    def _positions(self) -> np.ndarray:
        return np.arange(1, len(self) + 1) if self.positions is None else self.positions
