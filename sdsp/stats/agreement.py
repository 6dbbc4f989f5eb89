"""Whether a distance ranks each domain's sources as their measured gains do."""

from dataclasses import dataclass
from math import factorial

import numpy as np

from sdsp.stats.intervals import ERROR_RATE

_RELABELLINGS = 5040  # all of them, up to seven domains
_MOST_COMPARISONS = 10**8


@dataclass(frozen=True)
class Agreement:
    share: float  # of pairs of sources in which the nearer one gains more; a tie counts half
    p_value: float  # the chance of as high a share with the domains' names shuffled


def can_beat_chance(domains: int) -> bool:
    return 1 / factorial(domains) <= ERROR_RATE


def agreement(distances: np.ndarray, gains: np.ndarray) -> Agreement | None:
    """From distances [seeds, D, D] and gains [D, D]. None if no row has two sources to rank.

    Whole domains are shuffled, as in Mantel's test, because rows are not independent: a domain
    that is far from one is often far from all.
    """
    from scipy.stats import permutation_test  # a second that most commands need not wait

    # An undefined distance ranks as farthest, as it does when the bandit chooses.
    nearer = np.mean([_orders(-np.nan_to_num(each, nan=np.inf)) for each in distances], 0)
    better = _orders(gains)
    if not (pairs := np.abs(better).sum()):
        return None

    def share(names: np.ndarray) -> float:
        order = names.astype(int)
        return float(0.5 + (nearer[np.ix_(order, order, order)] * better).sum() / (2 * pairs))

    test = permutation_test(
        [np.arange(len(gains))],
        share,
        permutation_type="pairings",
        vectorized=False,
        n_resamples=int(np.clip(_MOST_COMPARISONS // better.size, 99, _RELABELLINGS)),
        alternative="greater",
        rng=0,
    )
    return Agreement(float(test.statistic), float(test.pvalue))


def _orders(values: np.ndarray) -> np.ndarray:
    """[d, j, k]: 1 if row d puts j above k, -1 if below, else 0. The diagonal takes no part."""
    values = np.where(np.eye(len(values), dtype=bool), np.nan, values)
    above = (values[:, :, None] > values[:, None, :]).astype(float)
    return np.asarray(above - above.swapaxes(1, 2))


def is_prefix(subset: frozenset[int], domain: int, distances: np.ndarray) -> bool:
    """Whether the domain and some number of its nearest neighbours make up the subset."""
    distances = np.nan_to_num(distances, nan=np.inf)
    inside = [distances[j] for j in subset - {domain}]
    outside = [distances[j] for j in range(len(distances)) if j not in subset]
    return bool(max(inside, default=-np.inf) <= min(outside, default=np.inf))
