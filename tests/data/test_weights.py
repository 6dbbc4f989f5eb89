"""Row weights, from the draft to the scores."""

import numpy as np
import pandas as pd
import pytest
from logs import click_log, dataset

import sdsp
from sdsp.errors import InputError

LOG = click_log()
NOISE = np.random.default_rng(1).random(len(LOG))
SAMPLED = np.where(LOG.click, 1, LOG.tab.map({"home": 10, "search": 1, "cart": 1}))


def init(log, folder, *overrides, **more):
    return sdsp.init(log, overrides, domain="tab", label="click", out=folder / "a.yaml", **more)


def test_down_sampled_negatives_give_true_probabilities(tmp_path):
    random, rows = np.random.default_rng(0), 40_000
    tab, item = random.integers(3, size=rows), random.integers(20, size=rows)
    rates = np.array([0.02, 0.05, 0.1])[tab] * (0.5 + item % 2)
    log = pd.DataFrame({"tab": tab, "item_id": item, "click": random.random(rows) < rates})
    kept = np.where(log.click, 1, np.array([0.05, 0.2, 0.5])[tab])
    draft = init(log.assign(sample_weight=1 / kept)[random.random(rows) < kept], tmp_path)
    assert draft.domains.positive_rate.tolist() == pytest.approx([0.02, 0.05, 0.1], rel=0.2)
    sdsp.train(draft.path, "training.max_epochs=3", out=tmp_path / "out", progress=False)
    scores = log.assign(score=sdsp.load(tmp_path / "out").score(log)).groupby("tab").score
    assert scores.mean().tolist() == pytest.approx([0.02, 0.05, 0.1], rel=0.2)


def test_each_split_has_its_rows_weights_and_rows_without_one_are_counted():
    weights = (1 + LOG.click + 2 * (LOG.tab == "cart")).mask(LOG.index < 5, 0).mask(LOG.index < 2)
    data = dataset(LOG.assign(w=weights), weight="w")
    assert data.dropped == {"with no w": 2, "whose w is 0": 3}
    assert "w" not in data.encoder.columns
    for split in data.splits.values():
        assert np.array_equal(
            split.weights, 1 + split.labels + np.repeat([2, 0, 0], split.rows.counts)
        )


@pytest.mark.parametrize(
    ("value", "changes", "message"),
    [
        (-1, {}, "row 8: the weight w is '-1'"),
        (np.inf, {}, "row 8: the weight w is 'inf'"),
        ("heavy", {}, "row 8: with 'heavy', w holds a value that is not a number"),
        (2, {"numeric": ["W"]}, "cannot also be a feature"),
    ],
)
def test_a_bad_weight_is_refused(value, changes, message):
    with pytest.raises(InputError, match=message):
        dataset(LOG.assign(w=[1] * 7 + [value] * (len(LOG) - 7)), weight="w", **changes)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Sampling Weight", 1 + NOISE, "weight"),
        ("instanceWt", 1 + NOISE, "weight"),
        ("weight", SAMPLED, "weight"),
        ("downsample_factor", SAMPLED, "weight"),
        ("w", np.where(LOG.click, 1, 5) + NOISE, "weight"),
        ("wgt", np.where(LOG.click | (NOISE < 0.7), 1, 8), "weight"),
        ("weight", 1 + LOG.item_id % 2 + LOG.item_id / 20, "numeric"),
        ("weight", LOG.click * (1 + NOISE), "left out"),
        ("sample_weight_kg", 1 + NOISE, "numeric"),
    ],
    ids=range(9),
)
def test_init_tells_the_weight_of_a_row_from_that_of_a_thing(tmp_path, name, values, role):
    draft = init(LOG.assign(**{name: values}), tmp_path)
    assert draft.roles[name].kind == role
    assert draft.settings.get("data.weight") == (name if role == "weight" else None)
    assert ("each row's weight" in draft.path.read_text()) == (role == "weight")


def test_the_user_settles_which_column_is_the_weight(tmp_path):
    log = LOG.assign(sample_weight=SAMPLED, row_weight=1 + NOISE, n=SAMPLED)
    with pytest.raises(InputError, match="--weight"):
        init(log, tmp_path)
    roles = init(log, tmp_path, "data.numeric=[row_weight]", weight="n").columns.role
    assert roles[["n", "sample_weight", "row_weight"]].tolist() == ["weight", "left out", "numeric"]


def test_the_leak_test_honours_weights(tmp_path):
    """The negatives on which it is set are few, but stand for most of the traffic."""
    odd = (LOG.click == 0) & (NOISE < 0.04)
    log = LOG.assign(x=LOG.click | odd, sample_weight=np.where(odd, 100, 1))
    assert init(log, tmp_path).roles["x"].kind == "categorical"
