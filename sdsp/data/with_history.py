"""A data set with each row's history, built from the rows of some of its domains."""

from dataclasses import replace
from threading import Lock

import numpy as np

from sdsp.data.dataset import Dataset, Split
from sdsp.data.encoder import EncodedRows
from sdsp.errors import InputError
from sdsp.features.schema import Schema
from sdsp.history.events import Events
from sdsp.history.fitting import Fit
from sdsp.history.history import History
from sdsp.history.settings import HistorySettings

_KEPT = 2  # a search needs one again and again, and a shared model's groups one more
_ROWS_FOR_SCALES = 200_000
_built: dict[object, Dataset] = {}
_building = Lock()


def with_history(data: Dataset, sources: np.ndarray) -> Dataset:
    """Only the domains in `sources` give events. Its encoder has what the test rows begin with."""
    if not data.encoder.schema.history:
        return data
    key = data.fingerprint, sources.tobytes()
    with _building:
        found = _built.pop(key, None)
        for stale in list(_built)[: max(len(_built) + 1 - _KEPT, 0)]:
            del _built[stale]
        _built[key] = found or _build(data, sources)
        return _built[key]


def refreshed(data: Dataset, lag: float) -> Dataset:
    """As if data.refresh had been that."""
    schema = data.encoder.schema
    assert schema.history
    encoder = replace(
        data.encoder, schema=Schema(schema.features, replace(schema.history, lag=lag))
    )
    return replace(data, encoder=encoder, fingerprint=f"{data.fingerprint} {lag}")


def _build(data: Dataset, sources: np.ndarray) -> Dataset:
    schema, splits = data.encoder.schema, list(data.splits.values())
    settings = schema.history
    assert settings
    log = Events.joined([_events(split, schema) for split in splits])
    ends = np.cumsum([len(split.labels) for split in splits])
    starts = [np.nanmin(own, initial=np.inf) for own in np.split(log.times, ends[:-1])[1:]]
    is_event = sources[log.domains] & ~np.isnan(log.times)
    last = log.times.max(where=log.times < starts[1], initial=-np.inf)
    edges = [starts[0], np.nextafter(last, np.inf)]  # so that any later row gets what test rows do
    history, sample = _fitted(log, is_event[: ends[0]], settings, sources, edges)

    # What the saved model holds. Test rows are events only where history keeps being refreshed.
    is_held = is_event & (np.arange(len(is_event)) < ends[int(settings.is_in_order)])
    if settings.is_in_order:  # a late domain's one training row can be among the test rows
        is_held &= log.times < starts[1]
    order = log.in_order(is_event if settings.is_in_order and settings.lag is not None else is_held)
    (horizon,) = history.fit.horizons(np.array(starts[1:]), settings.lag)
    held = replace(history, pending=log.at(order[is_held[order]])).folded(horizon)

    out = schema.with_room([(own.rows.ids, own.rows.numbers) for own in splits])
    history = history.describe_log(log, order, sample, out)
    parts = zip(
        data.splits.items(), *(np.split(a, ends[:-1]) for a in (out.ids, out.numbers)), strict=True
    )
    described = {
        name: replace(split, rows=EncodedRows(ids, numbers, split.rows.counts))
        for (name, split), ids, numbers in parts
    }
    histories = [replace(held, scaling=history.scaling)] * (len(sources) + 1)
    return replace(data, splits=described, encoder=replace(data.encoder, histories=histories))


def _fitted(
    log: Events,
    in_training: np.ndarray,
    settings: HistorySettings,
    sources: np.ndarray,
    starts: list[float],
) -> tuple[History, np.ndarray]:
    """With no events yet, and some training rows to scale its numbers to."""
    if not len(train := np.flatnonzero(in_training)):
        raise InputError(f"data.history needs times, and no training row has a {settings.time}.")
    fit = Fit.on(log.at(train), settings, sources, starts)
    return History.empty(settings, fit, log), train[:: -(-len(train) // _ROWS_FOR_SCALES)].copy()


def _events(split: Split, schema: Schema) -> Events:
    assert split.events
    counts, (times, keys, outcomes) = split.rows.counts, split.events
    domains = np.arange(len(counts), dtype=np.int16).repeat(counts)
    weights = np.ones(len(times), np.float32) if split.weights is None else split.weights
    return Events(
        times, keys, domains, outcomes, weights, schema.liked(split.rows.ids, split.labels)
    )
