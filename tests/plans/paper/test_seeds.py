import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sdsp.plans.paper.seeds import all_gain, half_width, p_values, sides


def samples(random, means, seeds=5):
    return [pd.Series(random.normal(mean, 1, seeds)) for mean in means]


def test_tests_and_intervals_are_scipys_with_holms_steps():
    each = samples(np.random.default_rng(0), [9, 3, 2, 0])
    tests = [stats.ttest_1samp(own, 0) for own in each]
    raw = np.array([test.pvalue for test in tests])
    assert list(raw) == sorted(raw)
    assert p_values(each[::-1])[::-1] == pytest.approx(np.maximum.accumulate(raw * [4, 3, 2, 1]))
    assert each[0].mean() + half_width(each[0]) == pytest.approx(
        tests[0].confidence_interval().high
    )


def test_a_table_of_no_effects_gets_a_star_one_time_in_twenty():
    random = np.random.default_rng(1)
    starred = [sides(samples(random, [0] * 8, seeds=3)).any() for _ in range(300)]
    assert 0.015 < np.mean(starred) < 0.08


def test_one_seed_or_none_decides_nothing_and_costs_the_others_nothing():
    real, equal = pd.Series([1.0, 1.1, 0.9]), pd.Series([0.0, 0.0])
    p = p_values([pd.Series([5.0]), pd.Series(dtype=float), real])
    assert np.isnan(p[:2]).all()
    assert p[2] == p_values([real])[0]
    assert list(sides([pd.Series([5.0]), equal, -real])) == [0, 0, -1]


@pytest.mark.parametrize(
    ("gains", "claimed", "expected"),
    [
        ([0.0040, 0.0042, 0.0041], 0.007, "reproduced"),
        ([-0.001, 0.0, 0.001], 0.007, "not reproduced"),
        ([-0.001, 0.0, 0.001], np.nan, "undecided"),
        ([0.0, 0.0, 0.0], np.nan, "not reproduced"),
    ],
)
def test_a_claim_fails_only_if_its_size_is_ruled_out(gains, claimed, expected):
    assert all_gain([pd.Series(gains)], claimed) == expected
