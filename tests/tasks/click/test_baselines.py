"""The baselines alone, with the real libraries."""

from dataclasses import replace

import numpy as np
import pytest
from logs import click_log, dataset
from support import click_config

from sdsp.data.dataset import Split
from sdsp.data.encoder import EncodedRows
from sdsp.features.schema import Schema
from sdsp.stats.auc import auc
from sdsp.tasks.click.base_rates import sigmoid
from sdsp.tasks.click.baselines import BASELINES, fitting
from sdsp.tasks.click.baselines.fitting import Rows
from sdsp.tasks.click.baselines.one_hot import OneHot
from sdsp.tasks.click.baselines.target_encoding import TargetEncoding

pytestmark = pytest.mark.slow  # the first of them waits for the libraries to load
LEARNERS = ["logistic", "lightgbm"]


@pytest.fixture(scope="module")
def clicks():
    return dataset(click_log(3000))


def fit(name, data):
    return BASELINES[name].fit(data, click_config())


def changed(data, change, splits=("train", "validation", "test")):
    return replace(data, splits=data.splits | {name: change(data.splits[name]) for name in splits})


def auc_of(name, data):
    return auc(data.splits["test"].labels, fit(name, data).outputs["test"])


@pytest.mark.parametrize("name", BASELINES)
def test_test_labels_change_no_fit(clicks, name):
    flipped = changed(clicks, lambda split: replace(split, labels=1 - split.labels), ["test"])
    np.testing.assert_equal(fit(name, flipped).outputs, fit(name, clicks).outputs)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("column", ["item_id", "tags", "weighted", "price"])
def test_each_kind_of_feature_is_learned_from(name, column):
    log = click_log(1500)
    random = np.random.default_rng(1)
    log["item_id"], other = random.integers(50, size=(2, len(log)))
    log["tags"] = [f"t{one}|u{two % 3}" for one, two in zip(other, log.item_id, strict=True)]
    log["weighted"] = np.where(log.click, "a:9|b:1", "a:1|b:9")
    keys = {"categorical": [], "numeric": [], "multi_valued": {}}
    keys |= {
        "item_id": {"categorical": ["item_id"]},
        "tags": {"multi_valued": {"tags": "|"}},
        "weighted": {"multi_valued": {"weighted": {"separator": "|", "weighted": True}}},
        "price": {"numeric": ["price"]},
    }[column]
    labels = {"item_id": log.item_id % 2, "tags": other % 2, "price": log.price > 7}
    log["click"] = labels.get(column, log.click).astype(int)
    assert auc_of(name, dataset(log, allow_copies=True, **keys)) > 0.93


@pytest.mark.parametrize("name", BASELINES)
def test_weights_move_the_fit_and_their_unit_does_not(clicks, name):
    def weighted(unit):
        data = changed(clicks, lambda own: replace(own, weights=unit * (9 - 8 * own.labels)))
        return fit(name, data).outputs["test"]

    plain = fit(name, clicks).outputs["test"]
    assert np.median(weighted(1) - plain) == pytest.approx(-np.log(9), abs=0.4)
    np.testing.assert_allclose(weighted(1024), weighted(1), atol=1e-6)


def test_base_rates_are_each_domains_training_rate(clicks):
    train, test = clicks.splits["train"], clicks.splits["test"]
    rates = (train.positives / train.rows.counts).repeat(test.rows.counts)
    np.testing.assert_allclose(sigmoid(fit("base_rates", clicks).outputs["test"]), rates)


def test_a_training_row_is_not_told_its_own_label(clicks):
    schema, train = clicks.encoder.schema, Rows.of(clicks.splits["train"].rows)
    unique = train._replace(ids=np.arange(train.ids.size).reshape(train.ids.shape))
    excess = clicks.splits["train"].labels - 0.5
    field = OneHot(schema, "user_id", unique)
    encoding = TargetEncoding(field, unique, excess, np.ones(len(excess)))
    assert not encoding.of_training.any()
    np.testing.assert_equal(np.sign(encoding.of(unique)[:, 0]), np.sign(excess))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_long_log_is_sampled_and_every_held_out_row_is_scored(clicks, name, monkeypatch):
    assert fit(name, clicks).sampled_rows is None
    monkeypatch.setattr(fitting, "MOST_ROWS", 1000)
    assert fit(name, clicks).sampled_rows == 1000
    assert auc_of(name, clicks) > 0.72


def first_rows(split, counts):
    at = np.concatenate(
        [
            own[:n]
            for own, n in zip(split.by_domain(np.arange(len(split.labels))), counts, strict=True)
        ]
    )
    rows = EncodedRows(split.rows.ids[at], split.rows.numbers[at], np.array(counts))
    return Split(rows, split.labels[at])


def without_features(data):
    def bare(split):
        rows = split.rows
        return replace(split, rows=EncodedRows(rows.ids[:, :0], rows.numbers[:, :0], rows.counts))

    return replace(changed(data, bare), encoder=replace(data.encoder, schema=Schema([])))


def one_label_in_a_domain(split):
    return replace(split, labels=split.labels * (Rows.of(split.rows).domains > 0))


ODD_DATA = {
    "tiny": lambda data: changed(data, lambda own: first_rows(own, [2, 2, 1])),
    "a late domain": lambda data: changed(data, lambda s: first_rows(s, [99, 99, 0]), ["train"]),
    "no validation": lambda data: changed(data, lambda s: first_rows(s, [0] * 3), ["validation"]),
    "one label": lambda data: changed(data, lambda own: replace(own, labels=own.labels * 0)),
    "one label in a domain": lambda data: changed(data, one_label_in_a_domain),
    "no features": without_features,
}


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("case", ODD_DATA)
def test_odd_data_gets_finite_scores(clicks, case, name):
    data = ODD_DATA[case](clicks)
    for split, logits in fit(name, data).outputs.items():
        assert logits.shape == data.splits[split].labels.shape
        assert np.isfinite(logits).all()
