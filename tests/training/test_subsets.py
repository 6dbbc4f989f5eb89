"""Training on some of the domains, or under a fixed mask."""

from dataclasses import replace

import numpy as np
import pytest
from support import TINY, train

import sdsp
from sdsp.stats.auc import auc

SHARED = {"selection.method": "none", "training.checkpoint": "per_domain"}


def test_a_domain_that_is_left_out_has_no_effect(data):
    def flipped(split):
        other = np.repeat([False, True, False], split.rows.counts)
        return replace(split, labels=np.where(other, 1 - split.labels, split.labels))

    changed = replace(data, splits={name: flipped(split) for name, split in data.splits.items()})
    keys = SHARED | {"training.domains": ["small", "other"]}
    outcome = train(data, keys)[1].outcome
    assert train(changed, keys)[1].outcome == outcome
    assert [value is None for value in outcome.test.by_domain["auc"]] == [False, True, False]
    assert train(changed, SHARED)[1].outcome.test != train(data, SHARED)[1].outcome.test


@pytest.mark.parametrize("method", ["sdsp", "random"])
def test_selection_is_among_the_domains_trained_on(tmp_path, method):
    keys = {"training.domains": ["small", "other"], "selection.method": method}
    result = sdsp.train(TINY, keys, out=tmp_path, progress=False)
    history = result.records[0].record.history
    assert {point.selected[0][2] for point in history} == {True, False}
    assert not result.winner.collapsed
    assert result.distances.drop(index="friend", columns="friend").notna().all(axis=None) == (
        method == "sdsp"
    )
    assert result.distances.friend.isna().all()
    assert sdsp.load(tmp_path).network.mask.selected[:, 1].all()


def test_a_subset_gets_as_many_steps_and_as_much_patience(data):
    # The small domain has 3 steps to an epoch, and all domains have 15.
    keys = SHARED | {"training.domains": ["small"], "training.patience_steps": 0}
    history, last = train(data, keys | {"training.patience": 99, "training.max_epochs": 12})
    assert (history[-1].epoch, last.outcome.out_of_epochs) == (12 * 5, True)
    assert [point.epoch for point in history[:15]] == list(range(1, 16))
    assert len(history) < 40
    history, last = train(data, keys | {"training.patience": 2, "training.max_epochs": 40})
    waited = history[-1].epoch - history[last.outcome.best_points[0]].epoch
    assert 2 * 5 <= waited < 2 * 5 + 5
    assert not last.outcome.out_of_epochs


def test_a_fixed_mask_holds_from_the_first_step(data):
    keys = {"selection.method": "fixed", "selection.mask": {"small": ["small", "other"]}}
    history, last = train(data, keys)
    assert all(p.selected == [[True, False, True], [True] * 3, [True] * 3] for p in history)
    unmasked = train(data, keys | {"selection.mask": {}})[1].outcome
    assert (
        last.outcome.test
        != unmasked.test
        == train(data, {"selection.method": "none"})[1].outcome.test
    )


def test_kept_scores_line_up_with_the_kept_labels_and_users(data):
    labels, users, _ = data.held_out
    last = train(data)[1]
    assert auc(labels, last.test_logits) == last.outcome.test.overall["auc"]
    assert len(set(zip(users, data.splits["test"].rows.ids[:, 0], strict=True))) == len(set(users))


def test_a_saved_model_scores_only_the_domains_it_trained_on(tmp_path):
    result = sdsp.train(TINY | SHARED, ["training.domains=[other, small]"], out=tmp_path)
    assert result.domains.learns_from.tolist() == [["small", "other"], [], ["small", "other"]]
    model, rows = sdsp.load(tmp_path), sdsp.read(TINY).query("split == 'test'")
    own = rows.query("domain == 'other'")
    scored = auc(own.label.to_numpy(), model.score(own).to_numpy())
    assert scored == pytest.approx(result.domains.test_auc["other"])
    with pytest.raises(sdsp.InputError, match="without the domain 'friend'"):
        model.score(rows)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (SHARED | {"training.domains": ["smal"]}, "Did you mean small"),
        (SHARED | {"training.domains": []}, "is empty"),
        ({"selection.method": "fixed"}, "needs selection.mask"),
        ({"selection.method": "fixed", "selection.mask": {"small": ["x"]}}, "no domain 'x'"),
        ({"search.space.training.domains": [["small"], ["other"]]}, "same rows"),
    ],
)
def test_refusals(tmp_path, keys, message):
    with pytest.raises(sdsp.InputError, match=message):
        sdsp.train(TINY | keys, out=tmp_path)
