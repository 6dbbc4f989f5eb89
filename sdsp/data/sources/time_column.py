"""A log's column of times, whose form can take all of its rows to settle."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow.compute as pc

from sdsp.columns import parsing, times
from sdsp.columns.chunk import Chunk
from sdsp.columns.parsing import Text
from sdsp.errors import InputError

PARTS = "+"  # between the columns of a date that is kept as year+month+day
_CALENDAR = "digits of a date"


class TimeColumn:
    def __init__(self, name: str, form: str | None, scan: Callable[[], Iterable[Chunk]]) -> None:
        """`scan` reads the log from its start."""
        self.name, self.form, self._scan = name, form, scan
        self._examples: dict[str, str] = {}  # the first row in each unit

    def read(self, chunk: Chunk) -> np.ndarray:
        """Numbers in the order of time, with NaN for a gap."""
        text = self._text(chunk)
        parsed = times.parse_times(text.dictionary, self.form)
        odd = np.isnan(parsed) & ~parsing.is_gap(text.dictionary)
        if not self.form and odd.any() and times.short_dates(text.dictionary.filter(odd)):
            self.form = self._order()
            return self.read(chunk)
        if (wrong := parsing.each_row(text, odd)).any():
            said = f"not {self.form}" if self.form else "in no form that sdsp knows"
            advice = "Give its form as data.time_format, such as '%d/%m/%Y %H:%M'."
            chunk.refuse(
                wrong, text, f"with {{}}, {self.name} holds a time that is {said}. {advice}"
            )
        self._check_units(chunk, text, parsed)
        return parsing.each_row(text, parsed)

    def is_in(self, chunk: Chunk) -> bool:
        return chunk.has(self.name) or all(map(chunk.has, self.name.split(PARTS)))

    def _text(self, chunk: Chunk) -> Text:
        if chunk.has(self.name) or PARTS not in self.name:
            return chunk.text(self.name)
        parts = (chunk.text(part).dictionary_decode() for part in self.name.split(PARTS))
        return parsing.as_text(pc.binary_join_element_wise(*parts, "-"))

    def _order(self) -> str:
        """Of day, month and year. It reads on until a date settles that."""
        dates = set[times.ShortDate]()
        for chunk in self._scan():
            dates |= times.short_dates(self._text(chunk).dictionary)
            orders = times.orders_of(dates) if dates else []
            if len(orders) == 1 and any(a != b for a, b, _ in dates):
                break
        if len(orders) == 1:
            return orders[0]
        if orders:
            example = "/".join(min(date for date in dates if date[0] != date[1] or len(orders) > 2))
            settings = " or ".join(f"data.time_format={order}" for order in orders)
            raise InputError(
                f"{self.name} holds dates such as {example}, and none shows which number is the "
                f"day. Add {settings}."
            )
        first, second = (max(dates, key=lambda date: int(date[place])) for place in (0, 1))
        raise InputError(
            f"{self.name} holds both {'/'.join(first)} and {'/'.join(second)}, which no one order "
            "of day and month can read. Mend them, or set data.split=random."
        )

    def _check_units(self, chunk: Chunk, text: Text, parsed: np.ndarray) -> None:
        """Or the rows in the smaller unit would all seem to be the latest."""
        stamps = parsed[parsed > 0]
        if not len(stamps):
            return
        if times.calendar_date(stamps.min()) and times.calendar_date(stamps.max()):
            found = {_CALENDAR: parsed > 0}
        else:
            units = times.units_of(parsed)
            if (units >= 0).sum() < 0.9 * len(stamps):  # a count from some start of its own
                return
            found = {name: units == unit for unit, name in enumerate(times.UNITS)}
        for unit, values in found.items():
            if unit not in self._examples and (rows := parsing.each_row(text, values)).any():
                row = int(rows.argmax())
                self._examples[unit] = f"{chunk.place_of(row)} has {text[row].as_py()}, in {unit}"
        if len(self._examples) > 1:
            are_unix = _CALENDAR not in self._examples and self.form is None
            advice = f"To read each by its size, add data.time_format={times.UNIX}."
            raise InputError(
                f"{self.name} mixes units of time: {', and '.join(self._examples.values())}. "
                + (advice if are_unix else "Save them all in one form.")
            )
