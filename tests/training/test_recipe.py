"""Averaging, embedding L2, the cross with its histories, layer scale and graded targets."""

import numpy as np
import pytest
import safetensors.torch
import torch
from logs import BRIEF, COLUMNS, click_log, dataset
from support import TINY, click_config, train

import sdsp
from sdsp.models import Backbone
from sdsp.models.network import Network, Shape
from sdsp.spec.loading import load_spec
from sdsp.tasks.click.cooccurrence import histories
from sdsp.tasks.click.training import graded_targets
from sdsp.training.averaging import Average
from sdsp.training.optimizer import Adam

LOG = click_log(4000)
STARS = LOG.assign(click=np.where(LOG.click, 4 + LOG.item_id % 2, 1 + LOG.item_id % 3))
CROSS = {"model.cross_fields": ["user", "item"]}


@pytest.mark.parametrize("age", [0.1, 0.25, 0.5])
@pytest.mark.parametrize("every", [1, 7])
def test_the_average_is_as_old_as_asked_however_often_it_looks(age, every):
    network = torch.nn.Linear(1, 1)
    average = Average(network, age)
    for step in range(every, 1401, every):
        network.bias.data.fill_(step)
        average.take_in(step)
    with average.in_place():
        assert network.bias.item() == pytest.approx(1400 * (1 - age), abs=every)
    assert network.bias.item() == 1400


def test_averaging_changes_what_is_scored_and_not_what_is_trained(data):
    keys = {"selection.method": "none", "training.patience": 9}
    (plain, _), (averaged, last) = (
        train(data, keys),
        train(data, keys | {"training.averaging": 0.25}),
    )
    assert [p.train_loss for p in averaged] == pytest.approx([p.train_loss for p in plain])
    assert averaged[-1].objective != plain[-1].objective
    assert last.outcome.objective == max(point.objective for point in averaged)


def test_adaptdhm_routes_by_its_latest_centres_beside_averaged_weights(data):
    keys = {"model.backbone": "adaptdhm", "selection.method": "none", "training.max_epochs": 1}
    plain, averaged = (
        safetensors.torch.load(train(data, keys | more)[1].model["weights-0.safetensors"])
        for more in ({}, {"training.averaging": 0.5})
    )
    assert plain["backbone.centres"].equal(averaged["backbone.centres"])
    assert not plain["features.table"].equal(averaged["features.table"])


def test_embeddings_take_their_own_l2():
    ours, theirs = ([torch.ones(3, requires_grad=True) for _ in range(2)] for _ in range(2))
    groups = [
        {"params": [own], "weight_decay": l2} for own, l2 in zip(theirs, (2, 0.1), strict=True)
    ]
    fused, plain = Adam(ours, 0.1, 0.1, embedding_l2=2), torch.optim.Adam(groups, 0.1)
    for _ in range(5):
        fused.step([-torch.ones(3)] * 2)
        for own in theirs:
            own.grad = -torch.ones(3)
        plain.step()
    torch.testing.assert_close(ours, theirs)


def test_histories_put_together_those_who_met_the_same():
    random = np.random.default_rng(0)
    users = random.integers(1, 41, 900)
    pairs = np.column_stack([users, 1 + 10 * (users % 2) + random.integers(10, size=900)])
    vectors = histories(pairs, [41, 21], 2)
    assert vectors[1] @ vectors[3] > 0.99
    assert abs(vectors[1] @ vectors[2]) < 0.01
    assert not vectors[[0, 41]].any()
    assert histories(pairs[:1], [41, 21], 64).shape == (62, 64)


def test_the_cross_learns_a_product_that_the_backbone_alone_does_not(data):
    keys = {"selection.method": "none", "training.domains": ["small", "friend"]}
    plain, crossed = (train(data, keys | more)[1].outcome.objective for more in ({}, CROSS))
    assert crossed > plain + 0.005


@pytest.mark.parametrize("name", Backbone.registry)
def test_layer_scale_widens_every_backbone(name):
    def size(scale):
        network = Network(
            click_config({"model.backbone": name, "model.layer_scale": scale}), Shape([5], 1, 2)
        )
        assert network(torch.ones(4, 1).int(), torch.rand(4, 1), [2, 2]).logits.isfinite().all()
        return sum(parameter.numel() for parameter in network.parameters())

    assert size(0.125) < size(1) < size(1.5)


@pytest.mark.parametrize("stretch", [1, 10**6])
def test_graded_targets_follow_the_rating_and_stay_clear_of_a_half(tmp_path, stretch):
    STARS.assign(click=STARS.click.replace(5, 5 * stretch)).to_csv(tmp_path / "a.csv", index=False)
    split = dataset(tmp_path / "a.csv", positive_above=3).splits["train"]
    targets = graded_targets(split, 2)
    assert ((split.ratings > 3) == split.labels).all()
    assert (np.diff(targets[split.ratings.argsort()]) >= 0).all()
    assert (np.where(split.labels, targets, 1 - targets) > 0.68).all()
    assert targets[split.ratings > 4].min() > targets[split.ratings == 4].max()


@pytest.mark.slow
def test_a_graded_models_scores_are_chances_and_its_name_covers_the_ratings(tmp_path):
    def trained(rows, grading):
        keys = {"data.path": rows, "data.positive_above": 3, "training.grading": grading}
        spec = COLUMNS | BRIEF | keys | {"training.max_epochs": 12, "training.averaging": 0.25}
        return sdsp.train(spec, out=tmp_path, progress=False)

    other = STARS.assign(click=STARS.click.replace(1, 2))
    assert [trained(rows, 0).trained_now for rows in (STARS, other)] == [1, 0]
    assert [trained(rows, 0.5).trained_now for rows in (STARS, other)] == [1, 1]
    scores = sdsp.load(tmp_path).score(LOG)
    slope = np.polyfit(scores, LOG.click, 1)[0]  # near 3, were they the soft targets
    assert slope == pytest.approx(1, abs=0.35)


def test_a_setting_that_is_off_leaves_a_trials_name_alone():
    off = {"training.averaging": 0, "training.embedding_l2": 1e-5, "model.cross_history": 8}
    assert load_spec(TINY | off).trial_config(["a"]) == load_spec(TINY).trial_config(["a"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.grading": 2}, "needs ratings"),
        ({"model.cross_fields": ["user", "itme"]}, "Did you mean item"),
        ({"model.cross_fields": ["user"]}, "two different"),
    ],
)
def test_refusals(tmp_path, changes, message):
    with pytest.raises(sdsp.InputError, match=message):
        sdsp.train(TINY | changes, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
