import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from intervals import WORLDS, coverage
from scipy import stats

from sdsp.stats.auc import auc, auc_influence
from sdsp.stats.intervals import GROUPS, Estimates
from sdsp.stats.verdicts import verdicts


def estimates(mean, seed_variance, user_variance=0.0, seeds=5):
    arrays = np.broadcast_arrays(*map(np.asarray, (mean, seed_variance, 0, user_variance, GROUPS)))
    return Estimates(*arrays, seeds, seeds)


def test_influences_give_the_variance_of_resampling_users():
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(200), random.geometric(0.1, 200))
    labels = (random.random(len(users)) < 0.3).astype(float)
    # Rounded for ties, and with so much of each user in it that resampling rows would not do.
    scores = (labels + random.normal(0, 2, 200)[users] + random.normal(size=len(users))).round(1)
    rows = [np.flatnonzero(users == user) for user in range(200)]
    draws = (np.concatenate([rows[u] for u in random.integers(200, size=200)]) for _ in range(800))
    resampled = np.std([auc(labels[draw], scores[draw]) for draw in draws])
    influence = auc_influence(labels, scores, users, GROUPS)
    assert np.linalg.norm(influence) == pytest.approx(resampled, rel=0.08)
    assert influence.sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 5])
def test_intervals_cover_the_true_gain_where_seeds_alone_would_not(seeds):
    ours, seeds_alone = coverage(WORLDS["users vary most"], seeds, repeats=200)
    assert seeds_alone < 0.9 < 0.93 < ours


def test_with_no_user_variance_it_is_the_paired_t_interval():
    gains = [0.01, 0.03, 0.02, 0.025]
    found = Estimates.of([(np.array(gain), np.zeros(GROUPS)) for gain in gains], np.array(100))
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval()
    )


def test_one_seed_or_one_user_gives_no_interval_and_no_verdict():
    for seeds, groups in ((1, 100), (3, 1)):
        found = Estimates.of([(np.array([0.1]), np.ones((1, GROUPS)))] * seeds, np.array([groups]))
        assert np.isnan(found.low).all()
        assert verdicts(found, 0.001, 0.05).tolist() == ["undecided"]
        assert found.typically_detectable() is found.seeds_needed(0.5) is None


def test_seeds_that_agree_by_luck_on_a_few_rows_decide_nothing():
    labels, users, tied = np.array([0, 0, 0, 1, 1, 1]), np.arange(6), np.zeros(6)
    # Each seed lifts one positive row above the rest, but not the same one.
    seeds = [np.eye(6)[row] for row in (3, 4)]
    gains = [
        (
            np.array([auc(labels, s) - auc(labels, tied)]),
            auc_influence(labels, s, users, GROUPS)[None],
        )
        for s in seeds
    ]
    found = Estimates.of(gains, np.array([3]))
    assert (found.seed_variance, found.user_variance) == (0, 0)
    assert verdicts(found, 0.001, 0.05).tolist() == ["undecided"]


def test_each_verdict():
    found = estimates([0.01, -0.01, 0.0005, 0.0005, np.nan], [1e-6, 1e-6, 1e-10, 1e-5, np.nan])
    expected = ["helps", "hurts", "negligible", "undecided", "undefined"]
    assert verdicts(found, 0.001, 0.05).tolist() == expected
    assert verdicts(found, 0.0001, 0.05)[2] == "helps"


@pytest.mark.slow
@given(st.lists(st.floats(-8, 8), min_size=1, max_size=30))
def test_calls_are_benjamini_and_hochbergs(t_values):
    p_values = 2 * stats.t.sf(np.abs(t_values), 4)
    called = verdicts(estimates(t_values, 5.0), 0, 0.05) != "undecided"
    assert called.tolist() == (stats.false_discovery_control(p_values) < 0.05).tolist()


def test_the_detectable_gain_is_detected_about_four_times_in_five():
    random, size = np.random.default_rng(0), estimates(0.0, 1.0).detectable()
    gains = random.normal(size, 1, (5, 4000))
    found = estimates(gains.mean(0), gains.var(0, ddof=1))
    assert np.mean(found.low > 0) == pytest.approx(0.8, abs=0.03)


def test_more_seeds_help_only_down_to_what_the_users_allow():
    found = estimates([0.0], 1e-6, user_variance=1e-7)
    seeds = found.seeds_needed(0.0012)
    assert found.typically_detectable(seeds) <= 0.0012 < found.typically_detectable(seeds - 1)
    assert found.seeds_needed(0.0008) is None
