"""A slope and a shift for each domain's logits, so that its scores are probabilities.

They are fitted on validation rows, and keep the order of a domain's rows.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sdsp.data.dataset import Split
from sdsp.tasks.click.base_rates import OVER_TIME, Counts, log_odds, sigmoid

# Never quite flat, which would lose the order.
_SLOPES = np.hstack([0.001, 0.003, 0.01, np.arange(1, 75) / 50, np.geomspace(1.5, 30, 40)])
_STEEPNESS = np.log(_SLOPES.clip(min=1)) ** 2  # a cost, so that a steep one takes evidence
_SLOPE_SPREAD = 0.3  # between domains, before their rows are seen
_BINS, _HALVINGS = 128, 24
_STEPS_TO_VALIDATION = np.linspace(0, 1, 21)


class Histogram(NamedTuple):
    """Rows with nearly equal logits as one, so that a fit takes no longer for more rows."""

    logits: np.ndarray
    mass: np.ndarray
    positives: np.ndarray

    @classmethod
    def of(cls, logits: np.ndarray, weights: np.ndarray | None, labels: np.ndarray) -> Self:
        weights = np.ones(len(logits)) if weights is None else weights.astype(float)
        bins = ((logits - logits.min()) / (np.ptp(logits) or 1) * _BINS).astype(int)
        mass, total, positives = (np.bincount(bins, weights * x) for x in (1, logits, labels))
        used = mass > 0
        return cls(total[used] / mass[used], mass[used], positives[used])

    def shifts_for(self, rate: float, slopes: np.ndarray) -> np.ndarray:
        """For each slope, the shift that gives the mean score these log-odds."""
        scaled = slopes[:, None] * self.logits
        low, high = rate - scaled.max(1), rate - scaled.min(1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            means = sigmoid(scaled + middle[:, None]) @ self.mass / self.mass.sum()
            under = means < sigmoid(np.array(rate))
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return np.asarray((low + high) / 2)

    def losses(self, slopes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """The summed log loss under each pair."""
        logits = np.reshape(slopes, (-1, 1)) * self.logits + np.reshape(shifts, (-1, 1))
        return np.asarray(np.logaddexp(0, logits) @ self.mass - logits @ self.positives)


def fit_calibration(
    validation: Split,
    logits: np.ndarray,
    typical: Split,
    typical_logits: np.ndarray,
    training: Counts,
    borrows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and the shifts, [D + 1] with the fallback's last.

    The mean score of each one's `typical` rows is to be its rate. One with none is left as it is.
    """
    counts, (kept, _) = Counts.of(validation), _as_kept(validation)
    slopes = _slopes(_histograms(kept, logits), Counts.of(kept), borrows)

    # Training rows make a rate surer, unless the validation rows show that it has moved since.
    both = training.joined(counts)
    rates = np.append(counts.drawn_to(both.drawn_to(both.pooled()), OVER_TIME), both.pooled())
    kept, tilts = _as_kept(typical)
    shifts, slopes = np.zeros(len(slopes)), np.where(typical.rows.counts, slopes, 1)
    for d, own in _histograms(kept, typical_logits).items():
        (shifts[d],) = own.shifts_for(rates[d] + tilts[d], slopes[[d]]) - tilts[d]

    # Where that would lose to the plain training rates, go just far enough to the best shifts.
    if rows := _histograms(validation, logits):
        plain, best = (log_odds(own.positives, own.rows) for own in (training, counts))
        limit = sum(own.losses(np.zeros(1), plain[d]) for d, own in rows.items())
        path = {
            d: shifts[d] + _STEPS_TO_VALIDATION * (own.shifts_for(best[d], slopes[[d]]) - shifts[d])
            for d, own in rows.items()
        }
        losses = np.sum([own.losses(slopes[d], path[d]) for d, own in rows.items()], 0)
        step = np.argmax(losses <= np.maximum(limit, losses.min()))
        shifts[list(rows)] = [own[step] for own in path.values()]
    return slopes, shifts


def _histograms(split: Split, logits: np.ndarray) -> dict[int, Histogram]:
    columns = zip(*map(split.by_domain, (logits, split.weights, split.labels)), strict=True)
    return {d: Histogram.of(*own) for d, own in enumerate(columns) if split.rows.counts[d]}


def _as_kept(split: Split) -> tuple[Split, np.ndarray]:
    """With both labels' rows weighing the same, and how far that raises each domain's log-odds.

    Where negatives were down-sampled, a fit to the weighted rows would rest on a few heavy ones.
    """
    tilts = np.zeros(len(split.rows.counts))
    if split.weights is None:
        return split, tilts
    each = zip(split.by_domain(split.weights), split.by_domain(split.labels > 0.5), strict=True)
    for d, (weights, positive) in enumerate(each):
        if positive.any() and not positive.all():
            tilts[d] = np.log(weights[~positive].mean() / weights[positive].mean())
    tilted = split.weights * np.exp(tilts.repeat(split.rows.counts) * split.labels)
    return replace(split, weights=tilted), tilts


def _slopes(rows: dict[int, Histogram], counts: Counts, borrows: np.ndarray) -> np.ndarray:
    """The slope that suits all, or one near it."""
    rates = log_odds(counts.positives, counts.rows)
    losses = {
        d: own.losses(_SLOPES, own.shifts_for(rates[d], _SLOPES)) * counts.rows[d] / counts.mass[d]
        for d, own in rows.items()
    }
    both_labels = [losses[d] for d in rows if 0 < counts.rates[d] < 1]
    common = np.argmin(np.sum(both_labels, 0) + _STEEPNESS if both_labels else np.abs(_SLOPES - 1))
    chosen = np.full(len(borrows) + 1, common)
    prior = 0.5 * ((_SLOPES - _SLOPES[common]) / (_SLOPE_SPREAD * max(_SLOPES[common], 1))) ** 2
    for d in (d for d in rows if not borrows[d]):
        chosen[d] = np.where(losses[d] <= losses[d][0], losses[d] + prior, np.inf).argmin()
    return np.asarray(_SLOPES[chosen])
