"""A slope and a shift for each domain's logits, so that its scores are probabilities.

They are fitted on validation rows, and keep the order of a domain's rows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sdsp.data.dataset import Split
from sdsp.training.base_rates import Counts, log_odds, sigmoid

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
    def of(
        cls, logits: np.ndarray, weights: np.ndarray | None, labels: np.ndarray | float = 0
    ) -> Self:
        weights = np.ones(len(logits)) if weights is None else weights.astype(float)
        span = np.ptp(logits) if len(logits) else 0
        bins = ((logits - logits.min(initial=np.inf)) / (span or 1) * _BINS).astype(int)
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
    typical: Sequence[Histogram | None],
    training: Counts,
    borrows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and the shifts, [D + 1] with the fallback's last.

    `typical` has the logits whose mean score is to be each one's rate, or None to leave it be.
    """
    counts = Counts.of(validation)
    columns = map(validation.by_domain, (logits, validation.weights, validation.labels))
    rows = {
        d: Histogram.of(*own) for d, own in enumerate(zip(*columns, strict=True)) if counts.rows[d]
    }
    slopes, best_shifts = _slopes(rows, counts, borrows)

    # Training rows make a rate surer, unless the validation rows show that it has moved since.
    both = training.joined(counts)
    rates = np.append(counts.drawn_to(both.drawn_to(both.pooled())), both.pooled())
    shifts = np.zeros(len(slopes))
    for domain, own in enumerate(typical):
        if own is None:
            slopes[domain] = 1
        else:
            (shifts[domain],) = own.shifts_for(rates[domain], slopes[[domain]])

    # Where that would lose to the plain training rates, go just far enough to the best shifts.
    plain = log_odds(training.positives, training.rows)
    limit = sum(own.losses(np.zeros(1), plain[d]) for d, own in rows.items())
    path = {d: shifts[d] + _STEPS_TO_VALIDATION * (best_shifts[d] - shifts[d]) for d in rows}
    if rows:
        losses = np.sum([own.losses(slopes[d], path[d]) for d, own in rows.items()], 0)
        step = np.argmax(losses <= np.maximum(limit, losses.min()))
        shifts[list(rows)] = [own[step] for own in path.values()]
    return slopes, shifts


def _slopes(
    rows: dict[int, Histogram], counts: Counts, borrows: np.ndarray
) -> tuple[np.ndarray, dict[int, float]]:
    """The slope that suits all, or one near it. With the shift that is then best for each."""
    rates = log_odds(counts.positives, counts.rows)
    shifts = {d: own.shifts_for(rates[d], _SLOPES) for d, own in rows.items()}
    losses = {d: own.losses(_SLOPES, shifts[d]) for d, own in rows.items()}
    scale = counts.rows.sum() / (counts.mass.sum() or 1)
    both_labels = [losses[d] * scale for d in rows if 0 < counts.rates[d] < 1]
    common = np.argmin(np.sum(both_labels, 0) + _STEEPNESS if both_labels else np.abs(_SLOPES - 1))
    chosen = np.full(len(borrows) + 1, common)
    prior = 0.5 * ((_SLOPES - _SLOPES[common]) / (_SLOPE_SPREAD * max(_SLOPES[common], 1))) ** 2
    for d in (d for d in rows if not borrows[d]):
        costs = losses[d] * counts.rows[d] / counts.mass[d] + prior
        chosen[d] = np.where(losses[d] <= losses[d][0], costs, np.inf).argmin()
    return _SLOPES[chosen], {d: shifts[d][chosen[d]] for d in rows}
