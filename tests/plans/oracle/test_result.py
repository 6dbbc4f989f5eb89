"""From a ledger to findings, for scripted trainings whose true relations are known."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scripted_plans import oracle_here, scripted_skill
from support import TINY, domains_of

import sdsp
from sdsp.data.sources.synthetic import Synthetic

THREE = TINY | domains_of("abc", rows=6000) | {"oracle.seeds": 4}


def b_helps_and_c_hurts_a(domain, sharing, split):
    return 1 + (0.5 * (1 in sharing[0]) - 0.3 * (2 in sharing[0]) if domain == 0 else 0)


@pytest.mark.parametrize("kind", ["data", "mask"])
def test_rows_learn_from_columns(tmp_path, kind):
    def learned(seed):
        return [{0, 1} if seed == 1 else {0, 2}, range(3), range(3)]

    distances = [[0, 2, 1], [1, 0, 2], [1, 2, 0]]
    script = scripted_skill(b_helps_and_c_hurts_a, learned, distances)
    result = oracle_here(tmp_path, THREE | {"oracle.kind": kind}, script)
    calls = result.effects.set_index(["domain", "source"]).verdict
    assert set(calls["a", "b"]) == {"helps"}
    assert set(calls["a", "c"]) == {"hurts"}
    assert set(calls.drop("a")) == {"negligible"}
    assert result.best_subset == {"a": ["a", "b"], "b": list("abc"), "c": list("abc")}
    assert result.selected["a"] == ["a", "c"]
    auc = {
        "".join(row.learns_from): row.test_auc
        for row in result.subsets.query("domain == 'a'").itertuples()
    }
    assert result.transfer.loc["a", "b"] == pytest.approx(auc["abc"] - auc["ac"])
    a = result.domains.loc["a"]
    assert (a.best_gain_verdict, a.seeds_agreeing, a.seeds_reachable) == ("helps", 3, 0)
    assert a.regret == pytest.approx(0.75 * (auc["ab"] - auc["ac"]), abs=0.005)
    assert result.agreement.query("ranked_by == 'distance'").agreement.tolist() == [0, 0, 0]
    assert result.sharing.gain["a"] == pytest.approx(auc["abc"] - auc["a"])
    (about_a,) = (own for own in result.findings if own.startswith("a "))
    assert about_a.startswith(f"a gains {result.transfer.loc['a', 'b']:.4f} ± ")
    assert "c beats sharing everything by" in about_a
    assert any("Three domains are too few" in finding for finding in result.findings)


def test_the_best_subset_is_chosen_on_validation_rows_alone(tmp_path):
    def skill(domain, sharing, split):
        return 1 + 0.5 * ((len(sharing[domain]) == 1) == (split == "validation"))

    result = oracle_here(tmp_path, THREE, scripted_skill(skill))
    assert result.best_subset == {name: [name] for name in "abc"}
    assert set(result.domains.best_gain_verdict) == {"hurts"}
    assert "so keep sharing everything" in " ".join(result.findings)


def test_the_joint_oracle_finds_a_mask_that_no_single_change_does(tmp_path):
    def skill(domain, sharing, split):
        return 1 + all(len(own) == 1 for own in sharing)

    spec = TINY | domains_of("ab", rows=3000) | {"oracle.kind": "mask", "oracle.seeds": 3}
    assert oracle_here(tmp_path, spec, scripted_skill(skill)).best_subset["a"] == ["a", "b"]
    joint = oracle_here(tmp_path, spec | {"oracle.subsets": "joint"}, scripted_skill(skill))
    assert joint.best_subset == {"a": ["a"], "b": ["b"]}
    assert (joint.domains.regret_low > 0.05).all()
    assert joint.agreement.empty


@pytest.mark.parametrize(("nearer_helps", "verdict"), [(1, "better"), (-1, "no better")])
def test_it_says_whether_the_distance_beats_chance(tmp_path, nearer_helps, verdict):
    far = np.random.default_rng(0).random((5, 5))

    def skill(domain, sharing, split):
        return 1 - 0.3 * nearer_helps * sum(far[domain, j] - 0.5 for j in sharing[domain])

    spec = TINY | domains_of("abcde") | {"oracle.seeds": 2, "oracle.subsets": "leave_one_out"}
    result = oracle_here(tmp_path, spec, scripted_skill(skill, distances=far.tolist()))
    assert f"agrees with the oracle {verdict} than chance" in " ".join(result.findings)
    assert set(result.effects.measure) == {"leave_one_out"}


@pytest.mark.parametrize("method", ["none", "random"])
def test_a_method_without_distances_still_gets_its_matrix_and_report(tmp_path, method):
    keys = {"selection.method": method, "oracle.seeds": 1, "training.max_epochs": 2}
    result = oracle_here(tmp_path, TINY | domains_of("ab") | keys)
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["transfer"][0][1] == result.transfer.loc["a", "b"]
    assert printed["transfer_low"][0][1] is printed["distances"] is None
    assert ("regret" in result.domains) == (method == "random")
    assert "One seed gives no interval" in sdsp.report(tmp_path).path.read_text("utf-8")


@pytest.mark.slow
def test_a_domain_with_one_class_is_undefined_and_left_out(tmp_path, monkeypatch):
    read = Synthetic.read

    def all_positive(self):
        rows = read(self)
        return rows.assign(label=rows.label.where(rows.domain != "sure", 1))

    monkeypatch.setattr(Synthetic, "read", all_positive)
    spec = TINY | domains_of(["a", "b", "sure"]) | {"oracle.seeds": 2, "training.max_epochs": 3}
    result = oracle_here(tmp_path, spec)
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["transfer"][2] == printed["transfer_low"][2] == [None] * 3
    assert (
        printed["transfer_low"][0][2] < printed["transfer"][0][2] < printed["transfer_high"][0][2]
    )
    assert printed["by_domain"]["sure"]["best_auc"] is None
    mean_gain = result.tables.learned.over_sharing[1].estimates.mean
    assert mean_gain == pytest.approx(result.domains.method_gain[["a", "b"]].mean())
    page = sdsp.report(tmp_path).path.read_text("utf-8")
    assert "sure has an undefined AUC" in page
    assert ">nan" not in page


def test_trainings_that_stalled_or_were_cut_short_are_pointed_out(tmp_path):
    script = scripted_skill(lambda d, sharing, split: -0.2 if (d, len(sharing[d])) == (0, 3) else 1)

    def cut_short(config, data):
        for report, worker in script(config, data):
            outcome = replace(report.outcome, out_of_epochs=not config.training.domains)
            yield report._replace(outcome=outcome), worker

    notes = " ".join(oracle_here(tmp_path, THREE, cut_short).notes)
    assert "8 of 32 trainings reached training.max_epochs" in notes
    assert "a stayed near chance in 8 trainings" in notes
    assert "b stayed" not in notes


def test_an_oracle_folder_of_format_1_gives_the_answer_it_gave(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "formats/1", tmp_path / "copy")
    printed, then = (
        sdsp.status(folder).to_dict(),
        json.loads((folder / "printed.json").read_bytes()),
    )
    for key in ("trials", "seeds", "best_subset", "selected"):
        assert printed[key] == then[key]
    for key in ("transfer", "transfer_low", "transfer_high"):
        np.testing.assert_allclose(np.array(printed[key], float), np.array(then[key], float))


def test_it_gives_no_advice_that_the_evidence_does_not(tmp_path):
    spec = TINY | domains_of("ab", rows=150) | {"oracle.seeds": 1}
    result = oracle_here(
        tmp_path, spec, scripted_skill(lambda d, sharing, split: len(sharing[d]) - 4)
    )
    assert "keep sharing" not in " ".join(result.findings)
    notes = " ".join(result.notes)
    assert "learn next to nothing" in notes
    assert "Fewer than 20 test users have the rarer label in a and b" in notes


def test_a_collapse_in_one_seed_is_not_said_of_all(tmp_path):
    def script(config, data):
        far = [[0, 1, 1], [1, 0, 1], [None, None, 0] if config["training.seed"] == 1 else [1, 1, 0]]
        return scripted_skill(lambda d, sharing, split: 1, distances=far)(config, data)

    notes = oracle_here(tmp_path, TINY | {"oracle.seeds": 2}, script).notes
    assert any(
        note.startswith("No distance is defined for other in 1 of 2 seeds") for note in notes
    )
