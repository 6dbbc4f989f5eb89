"""What a spec asks of history, and the columns that this gives a row."""

import re
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from sdsp.errors import InputError

NEVER = "never"
HALF_LIVES = (0, 30, 1000)  # so many fit into the training rows' span; with 0, nothing fades
OF_AN_ID = 2 * len(HALF_LIVES) + 6  # columns. docs/history.md lists them
OF_REPEATS, OF_THE_CLOCK = 4, 4
REMEMBERED = 32  # of a user's latest rows, among which a repeat of the item is looked for

# How the log writes times: as dates or Unix times, as digits like 2024013115, or in its own unit.
Clock = Literal["dates", "digits", "own"]


@dataclass(frozen=True)
class HistorySettings:
    ids: list[str]  # the categorical features that have a history
    user: str | None  # this and the next are among `ids`
    item: str | None
    sequence: int  # how many of a user's latest positive items a row gets
    lag: float | None  # in seconds. None if it is never refreshed
    is_in_order: bool  # whether held-out rows follow the training rows, and so are events too
    # How rows and events are read when scoring.
    time: str
    time_format: str | None
    clock: Clock
    label: str
    positive_above: float | None
    weight: str | None

    @property
    def has_pairs(self) -> bool:
        return bool(self.user and self.item)

    @property
    def number_columns(self) -> int:
        return self.event_columns + OF_THE_CLOCK * (self.clock != "own")

    @property
    def event_columns(self) -> int:
        """Those of `number_columns` that come from earlier rows."""
        return OF_AN_ID * len(self.ids) + OF_REPEATS * self.has_pairs

    def place_of(self, name: str | None) -> int:
        """Among `ids`, or -1."""
        return self.ids.index(name) if name else -1


def lag_of(refresh: str, clock: Clock = "dates") -> float | None:
    """From the value of data.refresh."""
    if refresh.lower() == NEVER:
        return None
    if re.fullmatch(r"0+ ?[a-z]*", refresh):
        return 0.0
    is_number = re.fullmatch(r"\d+(\.\d+)?", refresh)
    if clock == "own" and is_number:
        return float(refresh)
    if clock == "own":
        raise InputError(
            f"data.refresh={refresh} needs dates, and the log's times are numbers in a unit of "
            "their own. Give it as a plain number in that unit."
        )
    if found := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(s|m|min|h|d|w)", refresh):
        unit = {"d": "D", "w": "W"}.get(found[2], found[2])
        return float(found[1]) * float(pd.Timedelta(1, unit).total_seconds())
    raise InputError(
        f"data.refresh: {refresh!r} is not {NEVER} or a duration such as 0s, 30m, 1h, 2d or 1w."
    )
