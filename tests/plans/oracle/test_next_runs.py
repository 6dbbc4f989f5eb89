"""An oracle's estimates and its recommended model, with real trainings."""

import pytest
from scripted_plans import oracle_here, oracling
from sklearn.metrics import roc_auc_score
from support import RIVALS, TINY, domains_of

import sdsp

FAST = {"oracle.subsets": "estimated", "oracle.seeds": 2}


@pytest.mark.slow
def test_the_fast_mode_recommends_what_it_trained_and_a_full_oracle_scores_its_estimate(tmp_path):
    fast = oracle_here(tmp_path, RIVALS | FAST)
    printed, table = fast.to_dict(), fast.recommended
    assert fast.transfer.rival["small"] < 0
    assert printed["transfer"][0][2] == fast.transfer.rival["small"]
    assert printed["transfer_low"] is None
    assert "rival" not in printed["best_subset"]["small"]
    assert table.gain["small"] > 0.02
    rows = sdsp.read(RIVALS).query("split == 'test' and domain == 'small'")
    subset = ", ".join(table.trained_on["small"])
    number = fast.trials[fast.trials.subset == subset].query("seed == 1").index.item()
    (measured,) = (t.record.outcome for t in fast.records if t.number == number)
    scored = roc_auc_score(rows.label, sdsp.predict(tmp_path, rows).scores.score)
    assert scored == pytest.approx(measured.test.by_domain["auc"][0], abs=1e-4)
    assert "estimated pairwise gain" in sdsp.report(tmp_path).path.read_text()
    assert oracle_here(tmp_path, RIVALS | FAST).trained_now == 0

    whole = {"oracle.seeds": 2, "oracle.estimators": ["branches"]}
    full = oracle_here(tmp_path, RIVALS | whole)
    assert full.estimates["branches"]["leave_one_out"].equals(fast.transfer)
    costs = full.estimators.groupby("estimator").cost.first()
    assert costs["size"] == 0 < costs["branches"]
    one = oracle_here(tmp_path, RIVALS | whole | {"oracle.max_models": 1})
    assert (one.trained_now, sdsp.load(tmp_path).config["selection.method"]) == (0, "none")


def test_with_nothing_to_confirm_the_fast_mode_stops_after_one_seed(tmp_path):
    result = oracle_here(tmp_path, TINY | domains_of("abc") | {"data.users": 150} | FAST)
    assert set(result.trials.seed) == {1}
    assert result.findings[0].startswith("Recommended: one shared model")
    assert not any("so far" in note for note in result.notes)
    with pytest.raises(sdsp.SdspError, match="does not measure"):
        result.effects  # noqa: B018


@pytest.mark.slow
def test_an_oracle_judges_shield_as_it_does_sdsp(tmp_path):
    result = oracle_here(tmp_path, RIVALS | {"selection.method": "shield", "oracle.seeds": 1})
    assert result.domains.method_gain["small"] > 0.02
    assert result.domains.method_auc.tolist() == pytest.approx(result.domains.selected_auc.tolist())


@pytest.mark.parametrize("changes", [FAST, {"selection.method": "shield"}])
def test_both_are_about_rows_and_not_masks(tmp_path, changes):
    spec = TINY | changes | {"oracle.kind": "mask"}
    with pytest.raises(sdsp.InputError, match=r"oracle\.kind=data"), oracling(tmp_path, spec):
        pass


@pytest.mark.slow
def test_with_gauc_as_the_objective_subsets_are_chosen_and_judged_by_it(tmp_path):
    keys = {"training.objective": "gauc", "oracle.seeds": 1, "oracle.max_models": 4}
    result = oracle_here(tmp_path, TINY | domains_of("abc", 2500) | keys | {"data.users": 30})
    assert len(result.recommendation.groups) == 1
    outcomes = {
        tuple(t.proposal.config.trained("abc")): t.record.outcome
        for t in result.records
        if t.proposal.config["selection.method"] == "none"
    }
    for d, name in enumerate("abc"):
        gaucs = {s: own.validation.by_domain["gauc"][d] for s, own in outcomes.items() if name in s}
        assert tuple(result.best_subset[name]) == max(gaucs, key=gaucs.get)


def test_a_mask_oracle_keeps_its_gate_without_a_method_that_selects(tmp_path):
    keys = {"oracle.kind": "mask", "selection.method": "none", "selection.gate": "logit"}
    with oracling(tmp_path, TINY | keys) as (plan, _):
        masked = [own for own in plan.untrained() if own["selection.method"] == "fixed"]
    assert {own["selection.gate"] for own in masked} == {"logit"}
