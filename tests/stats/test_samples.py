import numpy as np
import pytest
from scipy import stats

from sdsp.stats.intervals import GROUPS, gap_between_two
from sdsp.stats.samples import Sample, holm_p_values, signs


def sample(*values):
    return Sample.of(dict(enumerate(values)))


def samples(random, means, seeds=5):
    return [sample(*random.normal(mean, 1, seeds)) for mean in means]


def with_users(values, seed=0):
    """Every seed is moved alike by the same users, for a standard error near 0.03."""
    influence = np.random.default_rng(seed).normal(0, 1e-3, GROUPS)
    return Sample(dict(enumerate(values)), dict.fromkeys(range(len(values)), influence))


def test_over_seeds_alone_they_are_t_tests_and_holms_steps():
    each = samples(np.random.default_rng(0), [9, 3, 2, 0])
    tests = [stats.ttest_1samp([*own.by_seed.values()], 0) for own in each]
    raw = np.array([test.pvalue for test in tests])
    assert list(raw) == sorted(raw)
    stepped = np.maximum.accumulate(raw * [4, 3, 2, 1])
    assert holm_p_values(each[::-1])[::-1] == pytest.approx(stepped)
    assert each[0].columns("x")["x_high"] == pytest.approx(tests[0].confidence_interval().high)


@pytest.mark.slow
def test_a_table_of_no_effects_gets_a_star_one_time_in_twenty():
    random = np.random.default_rng(1)
    starred = [signs(samples(random, [0] * 8, seeds=3)).any() for _ in range(300)]
    assert 0.015 < np.mean(starred) < 0.08


@pytest.mark.slow
def test_one_seed_or_none_decides_nothing():
    real = sample(1.0, 1.1, 0.9)
    p = holm_p_values([sample(5.0), Sample(), real])
    assert np.isnan(p[:2]).all()
    assert p[2] == holm_p_values([real])[0]
    assert list(signs([sample(5.0), sample(0.0, 0.0), real - 2, Sample()])) == [0, 0, -1, 0]
    assert len(signs([])) == len(holm_p_values([])) == 0


def test_a_difference_is_paired_over_the_seeds_that_both_have():
    assert (sample(3.0, None, 5.0, np.nan, 9.0) - sample(1.0, 1.0, 2.0, 1.0)).by_seed == {
        0: 2,
        2: 3,
    }


def test_users_widen_a_difference_unless_they_move_both_sides_alike():
    ours, theirs = [0.71, 0.711, 0.712], [0.7, 0.7, 0.7]
    seeds_only = sample(*ours) - sample(*theirs)
    alike, unlike = (with_users(ours) - with_users(theirs, seed) for seed in (0, 1))
    assert alike.half_width == pytest.approx(seeds_only.half_width)
    assert list(signs([alike, unlike])) == [1, 0]
    assert (with_users(ours) - sample(*theirs)).half_width == seeds_only.half_width


def test_a_p_value_is_the_error_rate_of_the_interval_that_touches_zero():
    gain = with_users([0.05, 0.06, 0.07])
    assert gain.estimate.half_width(holm_p_values([gain])[0]) == pytest.approx(gain.mean)


def test_two_equal_trainings_stay_within_their_gap_19_times_in_20():
    draws = np.random.default_rng(0).normal(size=(5, 4000))
    gaps = gap_between_two(1, seeds=3) * draws[:3].std(0, ddof=1)
    assert np.mean(np.abs(draws[3] - draws[4]) < gaps) == pytest.approx(0.95, abs=0.015)
