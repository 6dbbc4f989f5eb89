import numpy as np
import pytest
from scipy import stats

from sdsp.stats.intervals import Estimates
from sdsp.stats.pooling import Pooled


def test_equal_seeds_give_the_usual_standard_error_and_a_missing_one_changes_nothing():
    values = np.array([0.1, 0.4, np.nan, 0.2, 0.9])
    pooled = Pooled.of(values, np.zeros((5, 1)), np.ones(5))
    assert (pooled.mean, pooled.seeds) == pytest.approx((0.4, 4))
    assert np.linalg.norm(pooled.deviations) == pytest.approx(stats.sem(values, nan_policy="omit"))


@pytest.mark.parametrize("rows", [[100] * 5, [20, 50, 100, 200, 400]])
@pytest.mark.parametrize("training_noise", [0, 1, 3])
@pytest.mark.parametrize("rounds", [1, 2])
def test_intervals_over_folds_hold_the_truth(rows, training_noise, rounds):
    random, weights = np.random.default_rng(0), np.tile(rows, rounds)[:, None]
    scale, covered = weights**-0.5, []
    for _ in range(100):
        moves = np.tile(random.normal(size=(5, 12, 64)), (rounds, 1, 1)) / 8 * scale[..., None]
        values = moves.sum(-1) + training_noise * scale * random.normal(size=(5 * rounds, 12))
        pooled = Pooled.of(values, moves - moves.mean(-1, keepdims=True), weights)
        found = Estimates.of_folds(pooled, np.full(12, 64), peers=11)
        covered.append((found.low < 0) & (found.high > 0))
    assert 0.93 < np.mean(covered) < 0.99


def test_one_fold_gives_no_interval():
    values = np.array([[0.1], [np.nan]])
    pooled = Pooled.of(values, np.full((2, 1, 4), 0.01), np.ones((2, 1)))
    assert np.isnan(Estimates.of_folds(pooled, np.array([4]), peers=3).half_width()).all()
