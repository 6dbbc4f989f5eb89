"""The `data.*` settings of history, for users' own files."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sdsp.columns.chunk import key_of
from sdsp.config import setting
from sdsp.data.events import clock_of
from sdsp.data.sources.source import Source
from sdsp.errors import InputError, suggestion
from sdsp.features.kinds.multi_valued import MultiValued
from sdsp.history.settings import NEVER, HistorySettings, lag_of

if TYPE_CHECKING:
    from sdsp.data.sources.time_column import TimeColumn

MAX_IDS_WITH_HISTORY = 16  # docs/history.md states it


@dataclass(frozen=True)
class HistoryKeys(Source):
    history: list[str] = field(default_factory=list, metadata={"task": "click"})
    refresh: str = setting(NEVER, task="click")
    sequence: int = setting(16, ge=0, le=256, task="click")

    if TYPE_CHECKING:
        label: str = field(init=False)
        positive_above: float | None = field(init=False)

        @property
        def time_column(self) -> TimeColumn: ...

    def check_history(self) -> None:
        lists = (own.form.items_of for own in self.features if isinstance(own, MultiValued))
        for key, names in (("data.history", self.history), ("items_of", filter(None, lists))):
            for name in (name for name in names if name not in self.id_fields):
                hint = suggestion(name, self.id_fields)
                raise InputError(f"{key}: {name!r} is not a categorical feature. {hint}")
        if not len(set(self.history)) == len(self.history) <= MAX_IDS_WITH_HISTORY:
            raise InputError(f"data.history lists up to {MAX_IDS_WITH_HISTORY} ids, each once.")
        if self.history and not self.time:
            raise InputError("data.history needs the column data.time.")
        is_number = self.refresh.replace(".", "", 1).isdigit()
        if lag_of(self.refresh, "own" if is_number else "dates") is not None and not self.history:
            raise InputError(
                "data.refresh says how fresh history is, and the spec has none. List the ids, "
                "such as the user and the item, in data.history."
            )

    def history_settings(self, times: np.ndarray, is_in_order: bool) -> HistorySettings | None:
        if not (self.history and self.time):
            return None
        spelled = {key_of(name): name for name in self.history}
        user, item = (spelled.get(key_of(name or "")) for name in (self.user, self.item))
        clock = clock_of(times)
        return HistorySettings(
            list(self.history),
            user,
            item,
            self.sequence if user and item else 0,
            lag_of(self.refresh, clock),
            is_in_order,
            self.time,
            self.time_column.form,
            clock,
            self.label,
            self.positive_above,
            self.weight,
        )
