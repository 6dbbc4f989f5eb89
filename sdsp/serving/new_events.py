"""Adding labelled rows that came after a model's log to its history."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.columns.chunk import Chunk
from sdsp.data.encoder import Encoder
from sdsp.data.splits.by_time import shown
from sdsp.errors import InputError
from sdsp.history.events import Events
from sdsp.history.history import History
from sdsp.wording import count_of

_YEAR = 365 * 86_400
_ROWS_TO_JUDGE, _MOST_OUTSIDE = 50, 0.25

log = logging.getLogger(__name__)


class EventCounts(NamedTuple):
    added: int
    left_out: dict[str, int]  # by reason


def with_events(
    encoder: Encoder, parts: Iterable[pd.DataFrame | Chunk]
) -> tuple[Encoder, EventCounts]:
    left_out = Counter[str]()
    if not (each := [encoder.events(part, left_out) for part in parts]):
        raise InputError("Every file of events is empty.")
    events, history = Events.joined(each), min(encoder.histories, key=lambda own: own.end)
    is_old = events.times <= history.end
    left_out[f"no later than the model's history, which ends at {shown(history.end)}"] = int(
        is_old.sum()
    )
    # The history would end there, and so turn all real events away.
    is_far = events.times > max(time.time(), history.end) + _YEAR
    is_far &= history.settings.clock != "own"
    left_out["dated over a year ahead"] = int(is_far.sum())
    events = events.at(~is_old & ~is_far)
    _check_ratings(events, history)
    for reason, rows in (+left_out).items():
        log.warning("Left out %s %s.", count_of(rows, "event"), reason)
    if not (len(events.times) or left_out.total()):
        log.warning("The events have no rows, so the history stays as it was.")
    later = {own: own.with_events(events) for own in set(encoder.histories)}
    histories = [later[own] for own in encoder.histories]
    return replace(encoder, histories=histories), EventCounts(len(events.times), dict(+left_out))


def _check_ratings(events: Events, history: History) -> None:
    ratings, (low, high) = events.outcomes, history.fit.limits
    if history.settings.positive_above is None or len(ratings) < _ROWS_TO_JUDGE:
        return
    if np.mean((ratings < low) | (ratings > high)) > _MOST_OUTSIDE:
        raise InputError(
            f"The events' {history.settings.label} runs from {ratings.min():g} to "
            f"{ratings.max():g}, and in training nearly all were from {low:g} to {high:g}. Give "
            "it on the same scale."
        )
