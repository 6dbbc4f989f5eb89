"""An oracle's estimates and its recommended model, with real trainings."""

from dataclasses import replace

import pytest
import scripted_plans
from scripted_plans import oracle_here, oracling
from sklearn.metrics import roc_auc_score
from support import RIVALS, TINY, domains_of

import sdsp

FAST = {"oracle.subsets": "estimated", "oracle.seeds": 2, "oracle.folds": 5}


@pytest.mark.slow
def test_the_fast_mode_finds_the_rival_and_serves_what_test_rows_judged(tmp_path):
    fast = oracle_here(tmp_path, RIVALS | FAST)
    printed, table = fast.to_dict(), fast.recommended
    assert printed["clusters"] == [["small", "friend"], ["rival"]]
    assert printed["clusters_gain"]["gain"] > 0.02
    assert fast.transfer.rival["small"] < 0 < fast.transfer.friend["small"]
    assert printed["transfer"][0][2] == fast.transfer.rival["small"]
    assert printed["transfer_low"] is None
    assert "rival" not in printed["best_subset"]["small"]
    assert table.gain["small"] > 0.02
    rows = sdsp.read(RIVALS).query("split == 'test' and domain == 'small'")
    subset = ", ".join(table.trained_on["small"])
    number = fast.trials[fast.trials.subset == subset].query("seed == 1 and kind == 'test'").index
    (measured,) = (t.record.outcome for t in fast.records if t.number in number)
    scored = roc_auc_score(rows.label, sdsp.predict(tmp_path, rows).scores.score)
    assert scored == pytest.approx(measured.test.by_domain["auc"][0], abs=1e-4)
    assert "estimated pairwise gain" in sdsp.report(tmp_path).path.read_text()
    with pytest.raises(sdsp.SdspError, match="does not measure"):
        fast.effects  # noqa: B018
    assert oracle_here(tmp_path, RIVALS | FAST).trained_now == 0

    one = oracle_here(tmp_path, RIVALS | FAST | {"oracle.max_models": 1})
    assert (one.trained_now, sdsp.load(tmp_path).config["selection.method"]) == (0, "none")


@pytest.mark.slow
def test_under_folds_no_gain_or_choice_reads_a_test_row(tmp_path, monkeypatch):
    spec = TINY | domains_of("ab") | FAST | {"oracle.subsets": "all", "training.max_epochs": 2}
    plain, load = oracle_here(tmp_path / "plain", spec).to_dict(), scripted_plans.load_dataset

    def flipped(settings):
        data = load(settings)
        test = replace(data.splits["test"], labels=1 - data.splits["test"].labels)
        return replace(data, splits=data.splits | {"test": test}, fingerprint="f")

    monkeypatch.setattr(scripted_plans, "load_dataset", flipped)
    other = oracle_here(tmp_path / "flipped", spec).to_dict()
    for key in ("sharing", "transfer", "transfer_low", "clusters", "by_domain"):
        assert other[key] == plain[key]
    aucs = [own["recommended"]["by_domain"]["a"]["auc"] for own in (plain, other)]
    assert sum(aucs) == pytest.approx(1)


@pytest.mark.slow
def test_an_oracle_judges_shield_as_it_does_sdsp(tmp_path):
    shield = {"selection.method": "shield", "oracle.seeds": 1, "training.scale_to_subset": True}
    result = oracle_here(tmp_path, RIVALS | shield)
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
