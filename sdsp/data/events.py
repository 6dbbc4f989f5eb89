"""Reading rows as history sees them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sdsp.columns import parsing, times
from sdsp.columns.chunk import Chunk
from sdsp.data.sources.time_column import TimeColumn
from sdsp.history.events import NO_KEY
from sdsp.history.settings import Clock, HistorySettings


def keys_of(columns: Sequence[parsing.Text]) -> np.ndarray:
    """[rows, columns]."""
    each = [np.where(parsing.is_empty(own), NO_KEY, parsing.hashes(own)) for own in columns]
    return np.column_stack(each)


def clock_of(numbers: np.ndarray) -> Clock:
    """Of a log's times, as `TimeColumn` reads them."""
    latest = np.nanmax(numbers, initial=0)
    if not times.date_of(latest):
        return "own"
    ends = latest, numbers[numbers > 0].min()
    if all(map(times.calendar_date, ends)):
        return "digits"
    return "own" if latest < times.SPREADSHEET_DAYS[1] and not times.date_of(ends[1]) else "dates"


def seconds_of(numbers: np.ndarray, clock: Clock) -> np.ndarray:
    return numbers if clock == "own" else times.as_seconds(numbers, clock == "digits")


def times_of(chunk: Chunk, settings: HistorySettings) -> np.ndarray:
    """NaN for a row without one, as all are if the column is absent."""
    column = TimeColumn(settings.time, settings.time_format, lambda: [chunk])
    if not column.is_in(chunk):
        return np.full(len(chunk), np.nan)
    if chunk.has(settings.time) and pa.types.is_temporal(chunk.raw(settings.time).type):
        column.form = None  # a pattern is for text
    return seconds_of(column.read(chunk), settings.clock)


def outcomes_of(chunk: Chunk, settings: HistorySettings) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the ratings or else the labels again. NaN for a gap."""
    labels = chunk.labels(settings.label, settings.positive_above).clip(min=0)
    outcomes = labels if settings.positive_above is None else chunk.numbers(settings.label)
    return labels, outcomes.astype(np.float32)


def weights_of(chunk: Chunk, name: str) -> np.ndarray:
    """NaN for a gap."""
    weights = chunk.numbers(name)
    if (wrong := (weights < 0) | (weights > np.finfo(np.float32).max)).any():
        problem = f"the weight {name} is {{}}, and must be a finite number of 0 or more."
        chunk.refuse(wrong, chunk.text(name), problem)
    return weights.astype(np.float32)
