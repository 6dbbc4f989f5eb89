"""Each domain's rate of positives. A domain with few rows is drawn towards the others."""

from typing import NamedTuple, Self

import numpy as np

from sdsp.data.dataset import Split

_GAPS = np.linspace(-10, 10, 4001)  # between a domain's log-odds and those that it is drawn to
_SPREADS = np.array([0.01, 0.03, 0.1, 0.3, 1.0, 2.0])  # of those gaps; the counts say which
_OUTLIER_SPREAD = 1.5


class Prior(NamedTuple):
    spreads: list[float]  # the odds of each
    outliers: float  # however near the others are, this share of domains may be far


BETWEEN_DOMAINS = Prior([1] * len(_SPREADS), 0.05)
OVER_TIME = Prior([50, 20, 15, 12, 2.5, 0.5], 0.005)  # a rate seldom moves far within one log


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def log_odds(positives: np.ndarray | float, rows: np.ndarray | float) -> np.ndarray:
    """Finite also for rows of one label, or none."""
    least = np.minimum(0.5, np.divide(rows, 2)).clip(min=1e-9)
    return np.asarray(
        np.log(np.maximum(positives, least) / np.maximum(np.subtract(rows, positives), least))
    )


class Counts(NamedTuple):
    """By domain. Weighted rows count as so many plain ones as would give as sure a rate."""

    positives: np.ndarray
    rows: np.ndarray
    mass: np.ndarray  # the sum of their weights

    @classmethod
    def of(cls, split: Split) -> Self:
        if split.weights is None:
            rows = split.rows.counts.astype(float)
            return cls(split.positives.astype(float), rows, rows)
        each = zip(split.by_domain(split.labels), split.by_domain(split.weights), strict=True)
        return cls(*np.array([_weighted(*own) for own in each]).T)

    @property
    def rates(self) -> np.ndarray:
        return np.asarray(self.positives / self.rows.clip(min=1e-9))

    def only(self, kept: np.ndarray) -> "Counts":
        return Counts(*(own * kept for own in self))

    def joined(self, other: "Counts") -> "Counts":
        return Counts(*np.add(self, other))

    def pooled(self) -> float:
        """The log-odds of all domains together."""
        rows = self.rows.sum()
        return float(log_odds(rows * (self.rates @ self.mass) / (self.mass.sum() or 1), rows))

    def drawn_to(self, centres: np.ndarray | float, prior: Prior = BETWEEN_DOMAINS) -> np.ndarray:
        """Each domain's log-odds: the posterior mean, given a spread that the domains share."""
        logits = np.reshape(centres, (-1, 1)) + _GAPS
        fits = self.positives[:, None] * logits - self.rows[:, None] * np.logaddexp(0, logits)
        likelihoods = np.exp(fits - fits.max(1, keepdims=True))  # [D, gaps]
        near, far = _bell(_SPREADS[:, None]), _bell(_OUTLIER_SPREAD)
        priors = near + prior.outliers * (far - near)
        evidence = likelihoods @ priors.T  # [D, spreads]
        support = np.log(evidence).sum(0) + np.log(prior.spreads)
        gaps = (likelihoods * _GAPS) @ priors.T / evidence
        return np.asarray(centres + np.average(gaps, 1, np.exp(support - support.max())))


def _bell(spread: np.ndarray | float) -> np.ndarray:
    heights = np.exp(-0.5 * (_GAPS / spread) ** 2)
    return np.asarray(heights / heights.sum(-1, keepdims=True))


def _weighted(labels: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    if not len(labels):
        return 0, 0, 0
    weights = weights.astype(float)
    mass = weights.sum()
    rate = weights[labels > 0.5].sum() / mass
    if labels.min() == labels.max():
        rows = mass**2 / np.square(weights).sum()
    else:
        rows = rate * (1 - rate) * mass**2 / np.square(weights * (labels - rate)).sum()
    return rate * rows, rows, mass
