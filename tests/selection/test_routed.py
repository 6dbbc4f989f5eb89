"""The methods `shield` and `routed`, with real trainings."""

import re
from dataclasses import replace

import numpy as np
import pytest
from logs import BRIEF, COLUMNS, click_log
from sklearn.metrics import roc_auc_score
from support import RIVALS, TINY, domains_of

import sdsp
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training

SHIELD, OWN_BEST = {"selection.method": "shield"}, {"training.checkpoint": "per_domain"}
ROUTED = {"selection.method": "routed", "selection.routes": {"small": ["friend"]}}
CROSS = {"model.cross_fields": ["user", "item"], "model.cross_history": 4}


def reports(spec, change=lambda data: data, **how):
    checked = load_spec(spec)
    data = change(load_dataset(checked.settings()))
    return list(run_training(checked.trial_config(data.encoder.domains), data, **how))


@pytest.mark.slow
def test_shield_keeps_a_rival_out_and_scores_as_the_subsets_own_training(tmp_path):
    shared = sdsp.train(RIVALS | OWN_BEST, out=tmp_path, progress=False).domains
    result = sdsp.train(RIVALS | SHIELD, out=tmp_path, progress=False)
    chosen, aucs = result.domains.learns_from["small"], result.domains.test_auc
    assert "rival" not in chosen
    assert re.match(r"small trains without (friend and )?rival \(\+0\.0[1-9]", result.notes[0])
    assert aucs["small"] > shared.test_auc["small"] + 0.02
    rows = sdsp.read(RIVALS).query("split == 'test'")
    for name, own in sdsp.predict(tmp_path, rows).scores.groupby("domain"):
        assert roc_auc_score(own.label, own.score) == pytest.approx(aucs[name], abs=1e-4)
    subset = RIVALS | OWN_BEST | {"training.domains": chosen, "training.scale_to_subset": True}
    assert reports(subset)[-1].outcome.test.by_domain["auc"][0] == aucs["small"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [RIVALS | {"selection.max_models": 1}, TINY | domains_of("abc") | {"data.users": 150}],
    ids=["one model", "friends"],
)
def test_with_no_room_or_no_need_it_is_the_shared_model(spec):
    plain = spec | OWN_BEST | {"selection.method": "none"}
    assert reports(spec | SHIELD)[-1].outcome.test == reports(plain)[-1].outcome.test


@pytest.mark.slow
def test_nothing_of_a_left_out_domain_reaches_a_routed_one():
    def with_other_rival(data):
        train = data.splits["train"]
        ids, labels, start = train.rows.ids.copy(), train.labels.copy(), train.rows.counts[:2].sum()
        ids[start:], labels[start:] = 1, 0
        other = replace(train, rows=replace(train.rows, ids=ids), labels=labels)
        return replace(data, splits=data.splits | {"train": other})

    spec = RIVALS | ROUTED | CROSS | {"training.max_epochs": 2}
    ours, theirs = (
        last.outcome.test.by_domain["logloss"]
        for *_, last in (reports(spec), reports(spec, with_other_rival))
    )
    assert np.equal(ours, theirs).tolist() == [True, False, False]


@pytest.mark.slow
def test_test_rows_play_no_part_and_a_checkpoint_leads_to_the_same_end():
    def flipped(data):
        test = data.splits["test"]
        return replace(data, splits=data.splits | {"test": replace(test, labels=1 - test.labels)})

    whole = reports(RIVALS | SHIELD, checkpoint_seconds=0)
    rest = reports(RIVALS | SHIELD, flipped, checkpoint=whole[1].checkpoint)
    assert (rest[-1].model, len(rest)) == (whole[-1].model, len(whole) - 2)
    assert rest[-1].outcome.best_points == whole[-1].outcome.best_points


def test_it_takes_a_backbone_without_experts_and_a_subset_of_the_domains(tmp_path):
    keys = {"model.backbone": "epnet", "training.domains": ["small", "rival"]}
    result = sdsp.train(RIVALS | SHIELD | keys | {"training.max_epochs": 2}, out=tmp_path)
    assert result.config["selection.method"] == "shield"
    assert result.domains.learns_from["friend"] == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selection.routes": None}, "needs selection.routes"),
        ({"selection.routes": {"small": ["frend"]}}, "Did you mean friend"),
        ({"training.domains": ["small", "rival"]}, "no domain 'friend'"),
    ],
)
def test_refusals(tmp_path, changes, message):
    with pytest.raises(sdsp.InputError, match=message):
        sdsp.train(RIVALS | ROUTED | changes, out=tmp_path)


@pytest.mark.slow
def test_a_domain_with_one_label_or_hardly_any_rows_never_moves(tmp_path):
    log = click_log(3000)
    log.loc[log.tab == "cart", "click"] = 1
    log.loc[::100, "tab"] = "tiny"
    spec = COLUMNS | BRIEF | SHIELD | {"data.path": log, "training.max_epochs": 8}
    result = sdsp.train(spec, out=tmp_path, progress=False)
    assert [len(result.domains.learns_from[name]) for name in ("cart", "tiny")] == [4, 4]
