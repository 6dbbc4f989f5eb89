import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from sdsp.data.dataset import Split
from sdsp.data.encoder import EncodedRows
from sdsp.tasks.click.base_rates import OVER_TIME, Counts
from sdsp.tasks.click.calibration import fit_calibration


def split_of(labels, counts, weights=None):
    nothing = np.empty((len(labels), 0))
    return Split(
        EncodedRows(nothing, nothing, np.array(counts)), labels.astype(float), weights=weights
    )


def counts_of(positives, rows):
    return Counts(*np.array([positives, rows, rows], float))


def fitted(labels, logits, counts, training, weights=None):
    """The slopes and the shifts of the domains."""
    validation, typical = (split_of(labels, own, weights) for own in (counts, [*counts, 0]))
    borrows = np.zeros(len(counts), bool)
    slopes, shifts = fit_calibration(validation, logits, typical, logits, training, borrows)
    return slopes[:-1], shifts[:-1]


def test_a_small_domain_takes_the_others_rate_unless_its_rows_say_otherwise():
    counts = counts_of([1000, 1020, 980, 1, 30], [10_000] * 3 + [1, 40])
    rates = expit(counts.drawn_to(counts.pooled()))
    assert rates[:4] == pytest.approx([0.1] * 4, abs=0.02)
    assert rates[4] > 0.65


def test_a_rate_moves_with_time_only_on_evidence():
    unlucky, fallen = counts_of([0, 0, 2], [650] * 3), counts_of([20, 25, 18], [20_000] * 3)
    assert expit(unlucky.drawn_to(logit(0.004), OVER_TIME)).min() > 0.003
    assert expit(fallen.drawn_to(logit(0.004), OVER_TIME)).max() < 0.0015


def test_it_undoes_overconfidence_and_a_wrong_level():
    random = np.random.default_rng(0)
    true = random.normal(-2, 1, 40_000)
    labels = random.random(40_000) < expit(true)
    training = counts_of([labels.sum() * 4] * 2, [160_000] * 2)
    slopes, shifts = fitted(labels, 2 * true + 3, [20_000] * 2, training)
    assert slopes == pytest.approx([0.5, 0.5], abs=0.03)
    assert shifts == pytest.approx([-1.5, -1.5], abs=0.08)


def test_a_few_heavy_negatives_do_not_decide_the_level():
    random, ratios = np.random.default_rng(0), []
    fresh = random.normal(-3.6, 1.2, 20_000)
    training = counts_of([expit(fresh).sum()], [20_000])
    for _ in range(60):
        true = random.normal(-3.6, 1.2, 2000)
        labels = random.random(2000) < expit(true)
        kept = labels | (random.random(2000) < 0.05)
        weights = np.where(labels, 1.0, 20.0)[kept]
        slope, shift = fitted(labels[kept], true[kept], [kept.sum()], training, weights)
        ratios.append(expit(slope * fresh + shift).mean() / expit(fresh).mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)
    assert np.std(ratios) < 0.135  # a fit to the weighted rows gives 0.15


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.lists(st.integers(1, 400), min_size=1, max_size=4))
def test_whatever_the_logits_it_is_no_worse_than_the_training_rates(seed, counts):
    random = np.random.default_rng(seed)
    rates = random.uniform(0.02, 0.6, len(counts))
    labels = random.random(sum(counts)) < np.repeat(rates, counts)
    logits = random.normal(random.normal(0, 3), random.uniform(0, 4), sum(counts))
    training = counts_of(random.binomial(2000, rates), [2000] * len(counts))
    slopes, shifts = (own.repeat(counts) for own in fitted(labels, logits, counts, training))
    plain = log_loss(labels, training.rates.repeat(counts), labels=[0, 1])
    assert log_loss(labels, expit(slopes * logits + shifts), labels=[0, 1]) <= plain + 1e-3
