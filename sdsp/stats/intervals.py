"""Intervals for differences in a score that cover both the seeds and the sample of test users.

Every seed is scored on the same users, as every reader of a multi-reader study sees the same
cases, so the variance is Obuchowski and Rockette's: the spread between seeds over their number,
plus the covariance that the shared users put between any two seeds.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

from sdsp.stats.pooling import Pooled

ERROR_RATE = 0.05
POWER = 0.8
# Users are pooled into this many groups, which bounds memory and leaves the variance unbiased.
GROUPS = 1024
_MOST_SEEDS = 1000
_FEWEST_FOLDS, _MOST_BORROWED = 1.2, 8
_LEAST_P = 1e-12  # a t quantile loses its precision beyond this


def t_quantile(count: float | np.ndarray, error_rate: float | np.ndarray = ERROR_RATE) -> Any:
    """Two-sided, for a variance that was estimated from `count` values."""
    return stdtrit(count - 1, 1 - error_rate / 2)


def gap_between_two(deviation: float, seeds: float) -> float:
    """Two equal trainings differ by less, 19 times in 20, if one deviates so over these seeds."""
    return float(t_quantile(seeds) * 2**0.5 * deviation)


def half_width_over_users(influence: np.ndarray, groups: int) -> float | None:
    """For one seed's models, so it covers the users alone. None if there are too few to tell."""
    if groups < 2:
        return None
    return float(t_quantile(groups) * np.linalg.norm(influence) * (groups / (groups - 1)) ** 0.5)


@dataclass(frozen=True)
class Estimates:
    """Arrays of one shape, with NaN where a value is undefined."""

    mean: np.ndarray
    seed_variance: np.ndarray  # of one seed's value, on these test rows
    least_seed_variance: np.ndarray  # what that must be, given how the seeds' rows differ
    user_variance: np.ndarray  # what no number of seeds removes
    groups: np.ndarray  # of users, that the user variance rests on
    seeds: int | np.ndarray
    spread_rests_on: int | np.ndarray  # so many values, which can be more than the seeds

    @classmethod
    def of(cls, by_seed: Iterable[tuple[np.ndarray, np.ndarray]], groups: np.ndarray) -> Self:
        """From each seed's values [...] and their influences [..., GROUPS]."""
        values = []
        total: Any = 0
        squares: Any = 0
        for value, influence in by_seed:
            values.append(value)
            total, squares = total + influence, squares + (influence**2).sum(-1)
        seeds, mean = len(values), np.mean(values, 0)
        with np.errstate(divide="ignore", invalid="ignore"):  # one seed or one user gives NaN
            spread = ((np.array(values) - mean) ** 2).sum(0) / (seeds - 1)
            shared = np.maximum((total**2).sum(-1) - squares, 0) / (seeds * (seeds - 1))
            least, unbiasing = np.maximum(squares / seeds - shared, 0), groups / (groups - 1)
            return cls(mean, spread, least * unbiasing, shared * unbiasing, groups, seeds, seeds)

    @classmethod
    def of_folds(cls, pooled: Pooled, groups: np.ndarray, peers: int = 0) -> Self:
        """From seeds that were each judged on a fold.

        Five folds tell little of a spread. But it is about the same multiple of the rows' own
        noise throughout a family, so each estimate borrows from the `peers` independent others.
        """
        seeds, own = pooled.seeds, (pooled.moves**2).sum((0, -1))
        with np.errstate(divide="ignore", invalid="ignore"):
            seeds = np.where(seeds > _FEWEST_FOLDS, seeds, np.nan)
            shared = np.maximum((pooled.moves.sum(0) ** 2).sum(-1) - own, 0) / (1 - 1 / seeds)
            least, unbiasing = np.maximum(own - shared / seeds, 0), groups / (groups - 1)
            spread = (pooled.deviations**2).sum(0)
            multiples = np.ma.masked_invalid(spread / least)
        borrowed = np.minimum(peers * (seeds - 1), _MOST_BORROWED) if multiples.count() else 0
        usual = max(float(np.ma.filled(multiples.mean(), 1)), 1)
        spread = ((seeds - 1) * spread + borrowed * usual * least) / (seeds - 1 + borrowed)
        variances = seeds * spread, seeds * least * unbiasing, shared * unbiasing
        return cls(pooled.mean, *variances, groups, seeds, seeds + borrowed)

    @classmethod
    def stack(cls, each: Sequence[Self]) -> Self:
        """Single estimates as one family. They may rest on different seeds."""
        return cls(*np.array(list(map(astuple, each)), float).reshape(-1, 7).T)

    def half_width(
        self, error_rate: float | np.ndarray = ERROR_RATE, seeds: float | None = None
    ) -> np.ndarray:
        """Each variance takes its own t quantile (Banerjee).

        Satterthwaite's pooled degrees of freedom would be narrower, but miss too often when a
        few seeds happen to agree.
        """
        count = seeds or self.seeds
        few = t_quantile(self.spread_rests_on + count - self.seeds, error_rate) ** 2
        many = t_quantile(self.groups, error_rate) ** 2
        # On few rows an AUC takes few values, and seeds can agree exactly by luck.
        of_one_seed = np.maximum(few * self.seed_variance, many * self.least_seed_variance)
        return np.asarray(np.sqrt(of_one_seed / count + many * self.user_variance))

    def least_half_width(self) -> np.ndarray:
        """What further seeds could bring it to. About half of a fold's noise is its seed's."""
        variance = self.least_seed_variance / self.seeds / 2 + self.user_variance
        return np.asarray(t_quantile(self.groups) * np.sqrt(variance))

    def p_values(self, distance: np.ndarray | None = None) -> np.ndarray:
        """The error rate at which each interval reaches just that far, by default to zero.

        So a test and its interval always agree. NaN where there is no interval.
        """
        from scipy.optimize.elementwise import find_root  # most commands need not wait for it

        def excess(log_rate: np.ndarray, reach: np.ndarray, *fields: np.ndarray) -> np.ndarray:
            return np.asarray(Estimates(*fields).half_width(np.exp(log_rate)) - reach)

        reach = np.abs(self.mean) if distance is None else distance
        found = find_root(excess, (np.log(_LEAST_P), 0.0), args=(reach, *astuple(self)))
        widest = self.half_width(_LEAST_P)
        cases = [np.isnan(widest + reach), reach <= 0, reach >= widest, ~found.success]
        return np.select(cases, [np.nan, 1, _LEAST_P, 1], np.exp(found.x))

    @property
    def low(self) -> np.ndarray:
        return np.asarray(self.mean - self.half_width())

    @property
    def high(self) -> np.ndarray:
        return np.asarray(self.mean + self.half_width())

    def detectable(self, seeds: float | None = None) -> np.ndarray:
        """The true effect whose interval would exclude zero four times in five."""
        return np.asarray(self.half_width(seeds=seeds) + self.half_width(2 * (1 - POWER), seeds))

    def typically_detectable(self, seeds: float | None = None) -> float | None:
        """The median over the defined values."""
        each = self.detectable(seeds)
        return float(np.nanmedian(each)) if np.isfinite(each).any() else None

    def seeds_needed(self, effect: float) -> int | None:
        """To detect it in the median cell. None if the test users are too few for that."""
        counts = range(2, _MOST_SEEDS + 1)
        if self.typically_detectable() is None:
            return None
        first = bisect_left(
            counts, True, key=lambda n: (self.typically_detectable(n) or 0) <= effect
        )
        return counts[first] if first < len(counts) else None
