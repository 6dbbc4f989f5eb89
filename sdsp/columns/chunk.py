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
from sdsp.columns.parsing import Text
from sdsp.errors import InputError, suggestion

PATH_NAMES = ("file", "folder")  # the other columns of a path are its key=value parts
_SEPARATORS = {";": "';'", "\t": "tab", "|": "'|'", ",": "','", " ": "space"}
ROUNDED = (
    "an id that has been rounded as a float, so that several may now be one. Keep such ids as "
    "text or integers all the way: in pandas, with dtype=str or Int64."
)


def about_marks(value: str, decimal: str) -> str:
    """Advice on the decimal and thousands marks with which the value would be a number."""
    other = "." if decimal == "," else ","
    between = re.fullmatch(r"[-+]?\d{1,3}(?:([,.' ])\d{3})+(?:[.,]\d+)?", value)
    readings = []
    if between and between[1] != decimal:
        readings.append(f'If {between[1]!r} parts thousands, add "data.thousands={between[1]}".')
    if value.count(other) == 1 and (
        decimal not in value or value.index(decimal) < value.index(other)
    ):
        readings.append(f"If {other!r} is the decimal mark, add data.decimal='{other}'.")
    return " ".join(readings)


@lru_cache(2**14)  # each look-up of a column asks for every name
def key_of(name: str) -> str:
    """`User ID` finds the column `user_id`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())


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
    line = "".join(names)
    if no_header and len(list(filter(None, names))) == 1:
        mark = next((mark for mark in _SEPARATORS if mark in line), None)
        split = f"If that is its header, add data.separator={_SEPARATORS[mark]}. " if mark else ""
        return InputError(
            f"{said} begins with the one column {line[:120]!r}. {split}"
            "If it is a title, add data.skip_rows=1, or as many lines as are above the header."
        )
    shown = ", ".join(name[:30] for name in names[:40])
    hint = suggestion(missing[0], names) if names else ""
    hint = hint if hint.startswith("Did you") else ""
    advice = "For lines above the header, set data.skip_rows; for no header, data.columns."
    return InputError(f"{said} has: {shown}. {hint or (advice if no_header else '')}".strip())


@dataclass(frozen=True)
class Chunk:
    table: pa.Table
    origin: str = "The DataFrame"
    positions: np.ndarray | None = None  # each row's number in its file, from 1
    from_path: Mapping[str, str] = field(default_factory=dict)  # file, folder and partition keys
    marks: str = "."  # in numbers: the decimal one, then any between thousands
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
                raise InputError(f"{self.origin}: cannot read the column {name}: {error}") from None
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
        # A side table's columns, which are dictionaries, were read with their own mark.
        text, marks = self.text(name), self.marks if pa.types.is_string(raw.type) else "."
        if marks[0] == ",":  # as saved, since 1.000 is then not 1
            text = pc.utf8_trim_whitespace(raw).dictionary_encode()
        parsed = parsing.parse_numbers(text.dictionary, marks)
        odd = parsing.each_row(text, np.isnan(parsed) & ~parsing.is_gap(text.dictionary))
        advice = about_marks(text[odd.argmax()].as_py(), marks[0]) if odd.any() else ""
        return self._checked(name, text, parsed, f"a value that is not a number. {advice}".strip())

    def labels(self, name: str, above: float | None) -> np.ndarray:
        """0, 1, or NaN for a gap."""
        if above is not None:
            ratings = self.numbers(name)
            return np.where(np.isnan(ratings), np.nan, ratings > above)
        text = self.text(name)
        parsed = np.array(list(map(parsing.boolean_of, parsing.strings(text))), float)
        advice = "For ratings or counts, set data.positive_above."
        return self._checked(name, text, parsed, f"more than 0/1, true/false or yes/no. {advice}")

    def times(self, name: str, pattern: str | None) -> np.ndarray:
        text = self.text(name)
        advice = "Give its form as data.time_format, such as '%d/%m/%Y %H:%M'."
        problem = f"a time that is not {pattern or 'a number or like 2024-01-31 23:59'}. {advice}"
        return self._checked(name, text, parsing.parse_times(text.dictionary, pattern), problem)

    def refuse(self, wrong: np.ndarray, text: Text, problem: str) -> NoReturn:
        """`problem` has {} where the first wrong row's value goes."""
        row = int(wrong.argmax())
        value = repr(text[row].as_py()[:80])
        place = f"{self.origin}, row {self._positions()[row]:,}"
        raise InputError(f"{place}: {problem.replace('{}', value, 1)}")

    def _checked(self, name: str, text: Text, parsed: np.ndarray, problem: str) -> np.ndarray:
        wrong = parsing.each_row(text, np.isnan(parsed) & ~parsing.is_gap(text.dictionary))
        if wrong.any():
            self.refuse(wrong, text, f"with {{}}, {name} holds {problem}")
        return parsing.each_row(text, parsed)

    def _positions(self) -> np.ndarray:
        return np.arange(1, len(self) + 1) if self.positions is None else self.positions
