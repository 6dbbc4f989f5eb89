"""The `oracle` command on real Ray, and where its settings come from."""

import numpy as np
import pytest
from commands import invoke, invoke_json, mlflow_runs, store_of
from scripted_plans import oracle_here, play, searching
from support import ODD_DOMAINS, ORACLE, RATES, RIVALS, TINY, write_spec

import sdsp


@pytest.mark.slow
def test_it_prints_the_contract_and_a_second_launch_trains_nothing(measured, tmp_path):
    folder, printed, progress = measured
    assert (
        printed["domains"]
        == list(printed["best_subset"])
        == list(printed["selected"])
        == ODD_DOMAINS
    )
    assert printed["trained_now"] == printed["trials"]["complete"] == 17
    assert "17 trainings over 2 seeds on 2 folds (every subset); 17 to run, in roughly" in progress
    assert list(printed["sharing"]) == ODD_DOMAINS
    for d, rows in enumerate(
        zip(*(printed[f"transfer{end}"] for end in ("_low", "", "_high")), strict=True)
    ):
        for j, (low, gain, high) in enumerate(zip(*rows, strict=True)):
            assert (low, gain, high) == (None,) * 3 if d == j else low < gain < high
    calls = printed["matrices"]["shapley"]["verdicts"]
    assert [[call is None for call in row] for row in calls] == np.eye(3, dtype=bool).tolist()
    assert sdsp.status(folder).to_dict() == printed | {"trained_now": 0}
    again = invoke("oracle", write_spec(tmp_path, ORACLE), "--out", folder)
    assert "0 to run" in again.stderr
    assert all(finding in again.stdout for finding in printed["findings"])
    assert sdsp.load(folder).domains == ODD_DOMAINS


@pytest.mark.slow
def test_ray_gives_the_matrix_of_training_in_this_process(measured, tmp_path):
    if sdsp.status(measured[0]).records[0].record.worker["device"] != "cpu":
        pytest.skip("only a CPU repeats a training exactly")
    untimed = {"estimators": None}
    assert oracle_here(tmp_path, ORACLE).to_dict() | untimed == measured[1] | untimed


@pytest.mark.slow
@pytest.mark.mlflow_in_process
def test_the_fast_mode_reaches_mlflow_and_keeps_its_routed_model(tmp_path):
    spec = write_spec(tmp_path, RIVALS | {"oracle.subsets": "estimated", "oracle.seeds": 2})
    printed = invoke_json("oracle", spec, "--out", tmp_path / "out")
    _, parent, children = mlflow_runs(store_of(tmp_path / "out"))
    assert parent.info.status == "FINISHED"
    assert parent.data.metrics["recommended_gain"] == printed["recommended"]["gain"] > 0
    kinds = {child.data.tags["kind"] for child in children}
    assert kinds == {"baseline", "data", "recommended"}
    assert "rival" not in sdsp.load(tmp_path / "out").config["selection.routes"]["small"]


def test_past_the_budget_nothing_is_made(tmp_path):
    many = {"data.domains": {f"d{n}": {"rows": 50, "world": "a"} for n in range(40)}}
    with pytest.raises(sdsp.InputError, match=r"oracle\.subsets=leave_one_out: at most 610"):
        sdsp.oracle(TINY | many | {"oracle.subsets": "all"}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_winner_must_be_final_and_from_the_same_rows(tmp_path):
    spec, out = TINY | RATES | {"search.trials": 3}, tmp_path / "out"
    with searching(tmp_path, spec) as plan:
        play(plan, trials=1).has_work()
    with pytest.raises(sdsp.InputError, match="no final winner"):
        sdsp.oracle(TINY, out=out, winner_of=tmp_path)
    with searching(tmp_path, spec) as plan:
        play(plan)
    with pytest.raises(sdsp.InputError, match="another split"):
        sdsp.oracle(TINY, {"data.split_seed": 2}, out=out, winner_of=tmp_path)
    with pytest.raises(sdsp.InputError, match="no search plan 'swep'"):
        sdsp.oracle(TINY, out=out, winner_of=tmp_path, winner_plan="swep")
    assert not out.exists()
