import numpy as np
import pytest
from scipy.stats import kendalltau

from sdsp.stats.agreement import agreement, can_beat_chance, is_prefix


def test_agreement_is_the_mean_of_kendalls_tau_over_rows_and_seeds():
    random = np.random.default_rng(0)
    distances, gains = random.random((3, 5, 5)), random.random((5, 5))
    taus = [
        kendalltau(-np.delete(seed[d], d), np.delete(gains[d], d)).statistic
        for seed in distances
        for d in range(5)
    ]
    assert agreement(distances, gains).share == pytest.approx((1 + np.mean(taus)) / 2)


def test_three_domains_cannot_beat_chance_and_two_have_no_ranking():
    gains = np.random.default_rng(0).random((5, 5))
    three, five = (agreement(-gains[None, :n, :n], gains[:n, :n]) for n in (3, 5))
    assert (three.share, five.share, five.p_value) == (1, 1, pytest.approx(1 / 120))
    assert three.p_value >= 1 / 6
    assert [can_beat_chance(n) for n in (3, 4)] == [False, True]
    assert agreement(gains[None, :2, :2], gains[:2, :2]) is None


def test_rows_that_merely_repeat_each_other_do_not_beat_chance():
    random = np.random.default_rng(0)
    draws = (np.repeat(random.random((2, 1, 5)), 5, axis=1) for _ in range(100))
    p_values = [agreement(distances[None], gains).p_value for distances, gains in draws]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.08


def test_a_collapsed_distance_is_farthest_and_an_undefined_gain_takes_no_part():
    distances = np.array([[[0, 1, np.nan], [1, 0, 2], [1, 2, 0]]])
    gains = np.array([[np.nan, 2, 1], [np.nan] * 3, [np.nan] * 3])
    assert agreement(distances, gains).share == 1
    reachable = [
        is_prefix(frozenset(s), 0, distances[0, 0]) for s in ({0}, {0, 1}, {0, 2}, {0, 1, 2})
    ]
    assert reachable == [True, True, False, True]
