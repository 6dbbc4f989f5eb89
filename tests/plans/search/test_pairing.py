import numpy as np
import pytest
from support import click_config

from sdsp.data.dataset import Split
from sdsp.data.encoder import EncodedRows
from sdsp.plans.search.pairing import Pairing


def standings(labels, winner, rival, users=None, weights=None):
    empty = np.empty((len(labels), 0))
    rows = EncodedRows(empty, empty, np.array([len(labels) // 2] * 2))
    splits = {"test": Split(rows, labels, users, weights=weights)}
    return Pairing(click_config(), splits, {"test": winner}).against({"test": rival})["test"]


def test_equal_models_are_told_apart_one_time_in_twenty_though_users_repeat():
    random, signs = np.random.default_rng(0), []
    users = np.tile(np.arange(60).repeat(3), 2)
    for _ in range(200):
        labels = random.integers(2, size=60)[users]
        one, other = labels + random.normal(size=(2, 60))[:, users]
        signs.append(standings(labels, one, other, users).overall["auc_within_domains"].sign)
    assert 0.02 <= np.abs(signs).mean() <= 0.09


def test_a_weight_counts_as_that_many_rows():
    random = np.random.default_rng(0)
    labels, weights = random.integers(2, size=200), np.tile([1, 3], 100)
    columns = labels, *(labels + random.normal(size=(2, 200))), np.arange(200)
    weighted = standings(*columns, weights)
    repeated = standings(*(own.repeat(weights) for own in columns))
    for metric, own in weighted.overall.items():
        assert vars(own) == pytest.approx(vars(repeated.overall[metric]))


def test_a_domain_with_one_label_has_no_gain_and_one_positive_no_interval():
    labels, scores = np.array([0, 0, 0, 0, 0, 1]), np.arange(6.0)
    first, second = standings(labels, scores, -scores).by_domain
    assert (first.gain, second.gain, second.half_width, second.sign) == (None, 1, None, 0)
