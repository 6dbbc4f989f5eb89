"""Past events, folded into tables that grow with the ids, and what they say about a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sdsp.arrays import joint_hash
from sdsp.history.events import NO_KEY, Events, Outputs
from sdsp.history.fitting import Fit
from sdsp.history.settings import REMEMBERED, HistorySettings
from sdsp.history.tables import Table, Tables

_DAY, _WEEK = 86_400, 604_800
_ROWS_AT_ONCE = 2**16
_WORTH_FOLDING = 1_000  # events, since folding copies the tables
_ROWS_FOR_FULL_SCALE = 130_000  # a shorter log gets smaller numbers, or it would fit their noise
_FARTHEST = 6  # in standard deviations
_MOST_EXACT = 2**24  # a float32 holds every whole number up to this


@dataclass(frozen=True, eq=False)
class History:
    settings: HistorySettings
    fit: Fit
    tables: Tables
    folded_to: float  # the time of the latest event in the tables
    pending: Events  # later events, in order, which some rows may not see yet
    scaling: np.ndarray  # [4, columns]: the lowest and highest in training, the mean, and 1 / SD
    _ahead: list["History"] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def empty(cls, settings: HistorySettings, fit: Fit, like: Events) -> Self:
        from sdsp.history.kernel import OVERALL_WIDTH  # which loads Numba

        rows: list[np.ndarray] = [
            np.empty((0, OVERALL_WIDTH)),
            np.empty((0, 2)),
            np.empty((0, 3, REMEMBERED), np.float32),
            np.empty((0, settings.sequence), np.int32),
        ]
        tables = Tables(*(Table(np.empty(0, np.uint64), own) for own in rows))
        return cls(settings, fit, tables, -np.inf, like.at(np.empty(0, int)), np.empty((4, 0)))

    @property
    def end(self) -> float:
        """The time of its latest event."""
        return float(self.pending.times.max(initial=self.folded_to))

    def takes(self, events: Events) -> np.ndarray:
        """Which of them are of its domains."""
        return np.asarray(np.append(self.fit.sources, False)[events.domains])

    def with_events(self, events: Events) -> "History":
        """Those up to its `end` are passed over, as it has them already."""
        new = events.at(events.in_order(self.takes(events) & (events.times > self.end)))
        return replace(self, pending=Events.joined([self.pending, new]))

    def folded(self, horizon: float | None = None) -> "History":
        """For rows of that horizon or later. By default, for those that follow its events."""
        if horizon is None:
            (horizon,) = self.fit.horizons(np.array([self.end]), self.settings.lag)
        if not (count := int(self.pending.times.searchsorted(horizon))):
            return self
        events = self.pending.at(slice(count))
        nothing = Outputs(np.empty((0, 0), np.int32), 0, np.empty((0, 0), np.float32), 0)
        changed = self._replay(events, np.arange(count), np.empty(0), nothing)
        tables = Tables(*map(Table.merged, self.tables, changed))
        rest = self.pending.at(np.arange(count, len(self.pending.times)))
        return replace(self, tables=tables, folded_to=float(events.times[-1]), pending=rest)

    def is_too_early(self, times: np.ndarray) -> np.ndarray:
        """Rows that may not see all that the tables hold. They get an average history."""
        horizons = self.fit.horizons(times, self.settings.lag)
        return np.asarray((horizons <= self.folded_to) & np.isfinite(self.folded_to))

    def describe(self, rows: Events, out: Outputs) -> None:
        """A row with no time comes just after every event."""
        undated, lag = np.isnan(rows.times), self.settings.lag
        after = np.nan_to_num(self.end, neginf=self.fit.period[0]) + (lag or 0)
        horizons = np.where(undated, np.inf, self.fit.horizons(rows.times, lag))
        horizons[too_early := self.is_too_early(rows.times)] = np.nan
        source = self._nearest(horizons[~np.isnan(horizons)].min(initial=np.inf))
        count = int(source.pending.times.searchsorted(np.nanmax(horizons, initial=-np.inf)))
        rows = rows._replace(times=np.where(undated, after, rows.times))
        both = Events.joined([source.pending.at(slice(count)), rows])
        source._replay(both, np.arange(count), horizons, out)
        self._finish(out.own, rows.times)
        out.own[too_early, : self.settings.event_columns] = 0

    def describe_log(
        self, log: Events, order: np.ndarray, sample: np.ndarray, out: Outputs
    ) -> "History":
        """For a whole log, whose rows in `order` are its events.

        The numbers are scaled to the training rows `sample`, and the result knows how.
        """
        self._replay(log, order, self.fit.horizons(log.times, self.settings.lag), out)
        self._add_clock(numbers := out.own[sample], log.times[sample])
        spread = numbers.std(0, dtype=float)
        inverse = np.where(spread > 1e-5, 1 / spread.clip(min=1e-5), 0)
        inverse *= min(len(log.times) / _ROWS_FOR_FULL_SCALE, 1) ** 0.5
        scaling = [numbers.min(0), numbers.max(0), numbers.mean(0, dtype=float), inverse]
        scaled = replace(self, scaling=np.array(scaling, np.float32))
        scaled._finish(out.own, log.times)
        return scaled

    def _nearest(self, horizon: float) -> "History":
        """Folded as far as these rows allow, and kept: the next ones are likely to be later."""
        source = next((own for own in self._ahead if own.folded_to < horizon), self)
        if source.pending.times.searchsorted(horizon) >= _WORTH_FOLDING:
            self._ahead[:] = [source := source.folded(horizon)]
        return source

    def _replay(
        self, rows: Events, order: np.ndarray, horizons: np.ndarray, out: Outputs
    ) -> Tables:
        """Takes in the events `order`, and describes the last rows, which have these horizons."""
        from sdsp.history.kernel import Constants, Rows, replay  # which loads Numba

        settings, fit, first = self.settings, self.fit, len(rows.times) - len(horizons)
        user, item = settings.place_of(settings.user), settings.place_of(settings.item)
        asked = np.argsort(horizons, kind="stable")[: np.count_nonzero(~np.isnan(horizons))]
        seen_by = rows.times[order].searchsorted(horizons[asked]).astype(np.int32)
        asked = (asked + first).astype(np.int32)
        del horizons  # as `keys` below: on a large log, these set the peak of memory
        keys = np.empty_like(rows.keys)
        for place, own in enumerate(rows.keys.T):  # a user 7 is no item 7
            keys[:, place] = np.where(
                own == NO_KEY, own, joint_hash(own, np.array(place, np.uint64))
            )
        overall, in_overall = self.tables.overall.excerpt(keys)
        for own in keys.T:
            own[:] = joint_hash(own, rows.domains.astype(np.uint64))
        by_domain, in_domain = self.tables.by_domain.excerpt(keys)
        del keys
        remembered, in_users = self.tables.remembered.excerpt(
            rows.keys[:, user] * np.uint64(settings.has_pairs)
        )
        latest = self.tables.latest.excerpt(remembered.keys)[0]
        tables = Tables(overall, by_domain, remembered, latest)

        items = (rows.keys[:, item] % _MOST_EXACT).astype(np.float32)
        weights = rows.weights / np.float32(fit.scales[1])
        columns = [rows.times, fit.excess(rows), weights, rows.liked, items]
        # A user's rate is set against what the items would lead one to expect, and the reverse.
        partners = np.where(np.arange(len(settings.ids)) == user, item, user)
        replay(
            order.astype(np.int32, copy=False),
            asked,
            seen_by,
            Rows._make(
                [
                    *(np.require(own, None, ["C", "W"]) for own in columns),
                    in_overall,
                    in_domain,
                    in_users,
                ]
            ),
            (overall.rows, by_domain.rows, remembered.rows, latest.rows),
            Constants(fit.rates, fit.priors.copy(), partners, float(fit.period[0]), fit.tick),
            self.folded_to,
            first,
            out,
        )
        return tables

    def _add_clock(self, numbers: np.ndarray, times: np.ndarray) -> None:
        """The time of day and of the week, as points on two circles."""
        if self.settings.clock != "own":
            angles = np.nan_to_num(times)[:, None] % (_DAY, _WEEK) * (2 * np.pi) / (_DAY, _WEEK)
            numbers[:, self.settings.event_columns :] = np.hstack([np.sin(angles), np.cos(angles)])

    def _finish(self, numbers: np.ndarray, times: np.ndarray) -> None:
        """Within the training rows' range, since an age keeps growing after them."""
        lowest, highest, mean, inverse = self.scaling
        for start in range(0, len(times), _ROWS_AT_ONCE):
            part = numbers[(span := slice(start, start + _ROWS_AT_ONCE))]
            self._add_clock(part, times[span])
            part[:] = ((part.clip(lowest, highest) - mean) * inverse).clip(-_FARTHEST, _FARTHEST)

    def arrays(self) -> dict[str, np.ndarray]:
        """By name, to be saved."""
        parts = {"fit": self.fit, "pending": self.pending, **self.tables._asdict()}
        named = {f"{p}.{k}": own for p, part in parts.items() for k, own in part._asdict().items()}
        return named | {"scaling": self.scaling, "folded_to": np.array([self.folded_to])}

    @classmethod
    def from_arrays(cls, settings: HistorySettings, saved: Mapping[str, np.ndarray]) -> Self:
        def part(kind: Any, name: str) -> Any:
            return kind(*(saved[f"{name}.{own}"] for own in kind._fields))

        tables = Tables(*(part(Table, name) for name in Tables._fields))
        fit, pending = part(Fit, "fit"), part(Events, "pending")
        return cls(settings, fit, tables, float(saved["folded_to"][0]), pending, saved["scaling"])
