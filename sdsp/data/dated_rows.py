"""Rows that are given to a model with a history: to be scored, or as new events."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sdsp.columns.chunk import Chunk
from sdsp.columns.parsing import Text
from sdsp.data.events import keys_of, outcomes_of, times_of, weights_of
from sdsp.errors import InputError
from sdsp.features.feature import Values
from sdsp.features.schema import Schema
from sdsp.history.events import Events
from sdsp.history.history import History

TOO_EARLY = "dated within the model's own history, and so with an average one"
_ROWS_TO_RECOGNISE = 20


class DatedRows:
    def __init__(
        self, schema: Schema, chunk: Chunk, texts: Mapping[str, Text], domains: np.ndarray
    ) -> None:
        """`texts` has the column of each id with a history."""
        assert schema.history
        self._schema, self._settings, self._chunk, self._texts = (
            schema,
            schema.history,
            chunk,
            texts,
        )
        keys = keys_of([texts[name] for name in self._settings.ids])
        self._rows = Events.unlabelled(times_of(chunk, self._settings), keys, domains)

    def described(
        self,
        histories: Sequence[History],
        ids: np.ndarray,
        numbers: np.ndarray,
        counts: Counter[str],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each encoded row with the history that its domain's weights were trained with."""
        self._check_undated(histories[-1], counts)
        whole, rows = self._schema.with_room([(ids, numbers)]), self._rows
        for history in set(histories):
            own = np.array([other is history for other in histories])[rows.domains]
            counts[TOO_EARLY] += int(history.is_too_early(rows.times[own]).sum())
            part = whole._replace(ids=whole.ids[own], numbers=whole.numbers[own])
            history.describe(rows.at(own), part)
            whole.ids[own], whole.numbers[own] = part.ids, part.numbers
        return whole.ids, whole.numbers

    def as_events(self, dropped: Counter[str]) -> Events:
        """Those of known domains. `dropped` gets any that lack a label or a time."""
        schema, settings, chunk, rows = self._schema, self._settings, self._chunk, self._rows
        labels, outcomes = outcomes_of(chunk, settings)
        weights = np.ones(len(chunk), np.float32)
        if settings.weight and chunk.has(settings.weight):
            weights = np.nan_to_num(weights_of(chunk, settings.weight), nan=1)
        ids = np.zeros((len(chunk), schema.widths[0]), np.int32)
        for item in (own for own in schema if own.name == settings.item):
            encoded = item.encode(Values(self._texts[item.name], rows.domains))
            ids[:, schema.id_columns[item.name]] = np.asarray(encoded.ids)
        keep = (weights > 0) & (rows.domains >= 0)
        for reason, wrong in {
            f"with no {settings.label}": np.isnan(labels),
            f"with no {settings.time}, or a zero": np.isnan(rows.times),
        }.items():
            dropped[reason] += int((keep & wrong).sum())
            keep &= ~wrong
        liked = schema.liked(ids, labels)
        return rows._replace(outcomes=outcomes, weights=weights, liked=liked).at(keep)

    def _check_undated(self, history: History, counts: Counter[str]) -> None:
        """Such a row sees every event, so it must not be one of them itself."""
        settings, chunk, undated = self._settings, self._chunk, np.isnan(self._rows.times)
        if not (undated.any() and chunk.has(settings.label)):
            return  # candidates are of the present, and seldom say so
        counts[f"with no {settings.time}, as if they followed every event"] += int(undated.sum())
        if undated.sum() >= _ROWS_TO_RECOGNISE and len(history.pending.times):
            outcomes = outcomes_of(chunk.where(undated), settings)[1]
            labelled = self._rows.at(undated)._replace(outcomes=outcomes).at(~np.isnan(outcomes))
            known = np.isin(labelled.hashes(), history.pending.hashes())
            if len(known) >= _ROWS_TO_RECOGNISE and known.mean() > 0.95:
                raise InputError(
                    f"{chunk.origin} has rows with no {settings.time} that are among the events, "
                    f"so each would see its own label. Give them their {settings.time}."
                )
