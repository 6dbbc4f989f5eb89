import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from support import click_scores

from sdsp.stats.auc import auc, auc_influence


def test_auc_by_hand():
    # Of the four pairs, two are won, one is tied and one is lost.
    assert auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.5, 0.5, 0.4])) == 2.5 / 4


@given(st.lists(st.tuples(st.booleans(), st.integers(-12, 12)), max_size=200))
def test_metrics_agree_with_scikit_learn(rows):
    labels, logits = np.array([*rows, (0, 1), (1, 0)], np.float32).T
    assert auc(labels, logits) == pytest.approx(metrics.roc_auc_score(labels, logits))
    expected = metrics.log_loss(labels, expit(logits.astype(float)))
    assert click_scores(labels, logits, [len(labels)]).overall["logloss"] == pytest.approx(
        expected, rel=1e-5
    )


def test_a_domain_with_one_class_or_no_rows_is_undefined():
    scores = click_scores(np.array([0.0, 1, 1, 1]), np.array([0.0, 1, 0, 0]), [2, 0, 2])
    assert scores.by_domain["auc"] == [1, None, None]
    assert scores.by_domain["logloss"][1:] == [None, pytest.approx(np.log(2))]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3), st.integers(0, 4)), min_size=1))
def test_grouped_auc_is_the_weighted_mean_over_users_with_both_labels(rows):
    labels, scores, users = np.array(rows).T
    each = [(auc(labels[users == u], scores[users == u]), sum(users == u)) for u in set(users)]
    defined = [pair for pair in each if pair[0] is not None]
    expected = sum(a * n for a, n in defined) / sum(n for _, n in defined) if defined else None
    found = click_scores(labels, scores.astype(float), [len(rows)], users)
    assert found.overall["gauc"] == pytest.approx(expected)


def test_only_the_pooled_auc_is_moved_by_a_domains_base_rate():
    random = np.random.default_rng(0)
    counts, users = [300, 100], random.integers(10, size=400)
    labels = (random.random(400) < np.repeat([0.1, 0.7], counts)).astype(float)
    logits = labels + random.normal(size=400)
    plain, shifted = (
        click_scores(labels, logits + np.repeat([0, shift], counts), counts, users)
        for shift in (0, 5)
    )
    assert shifted.overall["auc"] > plain.overall["auc"] + 0.03
    for name in ("auc_within_domains", "gauc"):
        assert shifted.overall[name] == pytest.approx(plain.overall[name])
    by_rows = np.average(plain.by_domain["auc"], weights=counts)
    assert plain.overall["auc_within_domains"] == pytest.approx(by_rows)


_ROW = st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(0, 3), st.integers(1, 4))


@given(st.lists(_ROW, min_size=1, max_size=40), st.lists(_ROW, min_size=1, max_size=40))
def test_a_row_with_a_weight_counts_as_so_many_rows(first, second):
    labels, logits, users, weights = np.array(first + second).T
    labels, logits = labels.astype(float), logits.astype(float)
    weighted = click_scores(labels, logits, [len(first), len(second)], users, weights / 8)
    counts = [weights[: len(first)].sum(), weights[len(first) :].sum()]
    repeated = click_scores(
        labels.repeat(weights), logits.repeat(weights), counts, users.repeat(weights)
    )
    assert weighted.overall == pytest.approx(repeated.overall)
    for name, values in repeated.by_domain.items():
        assert weighted.by_domain[name] == pytest.approx(values)


def test_the_standard_error_of_a_weighted_auc_is_its_spread_over_samples():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        labels, weights = (random.random(600) < 0.3).astype(float), random.lognormal(0, 1, 600)
        logits = labels + random.normal(size=600)
        moves = auc_influence(labels, logits, np.arange(600) % 64, 64, weights)
        found.append((auc(labels, logits, weights), np.square(moves).sum()))
    aucs, variances = np.transpose(found)
    assert variances.mean() ** 0.5 == pytest.approx(aucs.std(), rel=0.15)
