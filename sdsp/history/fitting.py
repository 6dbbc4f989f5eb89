"""What history takes from the training rows: priors, half-lives and blocks."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sdsp.history.events import NO_KEY, Events
from sdsp.history.settings import HALF_LIVES, HistorySettings

BLOCKS = 32  # of training rows, if history is never refreshed. Each sees only those before it
_STRAYS = 0.01  # the share of ratings at each end, and of early times, that set no scale
_PRIORS = 2.0, 50.0  # in rows
_TICKS = 30_000  # in the training rows' span. Ages are counted in these


class Fit(NamedTuple):
    """Arrays only, so that it is saved with the weights."""

    sources: np.ndarray  # for each domain, whether its rows are events
    limits: np.ndarray  # of an outcome
    bases: np.ndarray  # each domain's mean outcome
    scales: np.ndarray  # of an outcome, and of a weight
    priors: np.ndarray  # for each id, the rows at which its own rate counts for half
    period: np.ndarray  # the start of the training rows, and their span
    edges: np.ndarray  # the times at which history is brought up to date, if it is never refreshed

    @classmethod
    def on(
        cls, train: Events, settings: HistorySettings, sources: np.ndarray, starts: list[float]
    ) -> Self:
        """`train` has only the sources' dated rows. `starts` are those of the held-out splits."""
        limits = np.quantile(train.outcomes, [_STRAYS, 1 - _STRAYS])
        if settings.positive_above is None or limits[0] == limits[1]:
            limits = np.array([train.outcomes.min(), train.outcomes.max()], float)
        outcomes, weights = train.outcomes.clip(*limits), train.weights / train.weights.mean()
        mean = np.average(outcomes, weights=weights)
        sums, masses = (
            np.bincount(train.domains, own, len(sources)) for own in (outcomes * weights, weights)
        )
        bases = (sums + mean) / (masses + 1)
        excess = outcomes - bases[train.domains]
        spread = np.average(excess**2, weights=weights) ** 0.5 or 1
        priors = [_prior(keys, excess / spread, weights) for keys in train.keys.T]
        first, last = np.quantile(train.times, [_STRAYS, 1])
        edges = np.empty(0)
        if settings.lag is None:
            edges = np.quantile(train.times, np.arange(1, BLOCKS) / BLOCKS, method="higher")
            ends = starts if settings.is_in_order else [np.nextafter(last, np.inf)]
            edges = np.unique([*edges[edges < ends[0]], *ends])
        scales, period = np.array([[spread, train.weights.mean()], [first, last - first or 1]])
        return cls(sources, limits, bases, scales, np.array(priors), period, edges)

    def excess(self, events: Events) -> np.ndarray:
        """How far each outcome is above its domain's mean, in standard deviations."""
        above = events.outcomes.clip(*self.limits) - self.bases[events.domains]
        return np.asarray(above / self.scales[0], np.float32)

    @property
    def rates(self) -> np.ndarray:
        """At which counts fade."""
        return np.asarray(np.log(2) * np.array(HALF_LIVES) / self.period[1])

    @property
    def tick(self) -> float:
        return float(self.period[1] / _TICKS)

    def horizons(self, times: np.ndarray, lag: float | None) -> np.ndarray:
        """A row sees the events that are strictly earlier than its horizon."""
        if lag is not None:
            return np.asarray(times - lag)
        frozen = np.append(-np.inf, self.edges)[self.edges.searchsorted(times, "right")]
        return np.asarray(np.where(times < self.edges[-1], frozen, times))


def _prior(keys: np.ndarray, excess: np.ndarray, weights: np.ndarray) -> float:
    """The variance within ids over that between them, from how alike two rows of one id are."""
    codes, weights = pd.factorize(keys)[0], weights * (keys != NO_KEY)
    mass, total = np.bincount(codes, weights), np.bincount(codes, weights * excess)
    products = total**2 - np.bincount(codes, (weights * excess) ** 2)
    pairs = mass**2 - np.bincount(codes, weights**2)
    each = 1 / mass.clip(min=1)  # or the busiest id would decide alone
    between = products @ each / max(pairs @ each, 1e-9)
    return float(np.clip((1 - between) / max(between, 1e-9), *_PRIORS))
