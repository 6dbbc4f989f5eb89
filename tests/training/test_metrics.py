import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from sdsp.training.metrics import auc, click_scores, grouped_auc, log_loss


def test_auc_by_hand():
    # Of the four pairs, two are won, one is tied and one is lost.
    assert auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.5, 0.5, 0.4])) == 2.5 / 4


@given(st.lists(st.tuples(st.booleans(), st.integers(-12, 12)), max_size=200))
def test_metrics_agree_with_scikit_learn(rows):
    labels, logits = np.array([*rows, (0, 1), (1, 0)], np.float32).T
    assert auc(labels, logits) == pytest.approx(metrics.roc_auc_score(labels, logits))
    expected = metrics.log_loss(labels, expit(logits.astype(float)))
    assert log_loss(labels, logits) == pytest.approx(expected, rel=1e-5)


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
    assert grouped_auc(labels, scores, users) == pytest.approx(expected)
