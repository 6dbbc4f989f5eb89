"""How often a row would recur by chance, judged from its columns' frequencies in a sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.arrays import joint_hash

Columns = dict[str, np.ndarray]
_MOST_PARENTS = 16
_FEWEST_PAIRS = 20  # to measure a dependence on
_DETERMINED = 0.9  # a column that depends so much on another has nothing to add as a parent
_PRIOR_ROWS = 10


class _Counts:
    def __init__(self, values: np.ndarray) -> None:
        codes, distinct = pd.factorize(values)
        self._index, self._counts = pd.Index(distinct), np.append(np.bincount(codes), 0)

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self._counts[self._index.get_indexer(values)])


class _Factor(NamedTuple):
    """The chance that another row has a row's value, given that it has its parent's."""

    name: str
    counts: _Counts
    unseen: float  # the count to expect of a value that no other row has; added to every count
    parent: str
    dependence: float  # from 0, to 1 where the parent determines it
    pairs: _Counts


class RecurrenceModel:
    """Each column depends on one with more values, as a category or a price does on an item.

    Copies must not pass for evidence that they are likely. So dependence is measured on distinct
    rows, and a row's frequencies leave out the rows that are like it.
    """

    def __init__(self, sample: Columns, is_first: np.ndarray) -> None:
        """The sample is in a random order, and `is_first` marks one row of each kind."""
        self._rows, self._factors = len(is_first), dict[str, _Factor]()
        codes = {name: pd.factorize(own[is_first])[0] for name, own in sample.items()}
        parents: dict[str, np.ndarray] = {}
        for name in sorted(codes, key=lambda name: (-codes[name].max(), name)):
            sizes = np.bincount(codes[name])
            found = [(_dependence(codes[name], sizes, pairs), p) for p, pairs in parents.items()]
            dependence, parent = max(found, default=(0, ""))
            unseen = min(2 * (sizes == 2).sum() / max((sizes == 1).sum(), 1), 2)  # Good-Turing
            pairs = _Counts(joint_hash(sample[name], sample.get(parent, sample[name])))
            counts = _Counts(sample[name])
            self._factors[name] = _Factor(name, counts, unseen, parent, dependence, pairs)
            if dependence < _DETERMINED and len(parents) < _MOST_PARENTS:
                alike = _neighbours(codes[name])
                parents |= {name: alike} if alike.shape[1] >= _FEWEST_PAIRS else {}

    def of(self, rows: Columns, sampled: np.ndarray, least: float) -> np.ndarray:
        """For each row, the probability that another row equals it, or 0 below `least`.

        `sampled` counts the rows of the sample that equal each, which are left out.
        """
        chances, left = np.ones(len(sampled)), np.arange(len(sampled))
        for factor in self._factors.values():
            values, own = rows[factor.name][left], sampled[left]
            share = (factor.counts.of(values) - own + factor.unseen) / (self._rows - own + 1)
            if factor.parent:
                share += factor.dependence * (1 - share)
                given = rows[factor.parent][left]
                both = factor.pairs.of(joint_hash(values, given)) - own
                either = self._factors[factor.parent].counts.of(given) - own
                share = np.maximum(share, (both + _PRIOR_ROWS * share) / (either + _PRIOR_ROWS))
            chances[left] *= share
            left = left[chances[left] >= least]
        return chances * (chances >= least)


def _neighbours(codes: np.ndarray) -> np.ndarray:
    """[2, pairs] of rows with one value."""
    order = codes.argsort(kind="stable")
    pairs = np.stack([order[:-1], order[1:]])
    return pairs[:, codes[pairs[0]] == codes[pairs[1]]]


def _dependence(codes: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> float:
    """How much more often these pairs agree than any two rows."""
    first, second = codes[pairs]
    anyhow = (sizes[first].mean() - 1) / len(codes)
    return max(float(((first == second).mean() - anyhow) / (1 - anyhow)), 0)
