"""A sweep's winner beside the baselines."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from commands import invoke, mlflow_runs, store_of
from logs import BRIEF, COLUMNS, click_log
from support import RATES, TINY

import sdsp
from sdsp.protocols.rival import Rival
from sdsp.tasks.click.baselines import BASELINES

pytestmark = pytest.mark.slow
SPEC = TINY | RATES | {"search.trials": 1, "search.baselines": True, "training.max_epochs": 2}


def sweep(out, overrides=(), spec=SPEC):
    return sdsp.sweep(spec, overrides, out=out, progress=False)


@pytest.fixture
def fits(monkeypatch):
    """Each baseline's fit, watched."""
    watched = {name: Mock(wraps=own.fit) for name, own in BASELINES.items()}
    for name, fit in watched.items():
        monkeypatch.setitem(BASELINES, name, Rival(BASELINES[name].label, fit))
    return watched


def calls(fits):
    return [fit.call_count for fit in fits.values()]


@pytest.mark.mlflow_in_process
def test_trees_that_win_are_said_first_everywhere(tmp_path):
    log = click_log(3000).assign(price=np.random.default_rng(0).random(3000))
    log["click"] = (log.price * 12).astype(int) % 2  # stripes, which a small network cannot follow
    result = sweep(tmp_path, spec=COLUMNS | BRIEF | {"data.path": log})
    first = result.findings[0]
    assert first.startswith("A baseline beats the winner: with LightGBM")
    printed = json.loads(json.dumps(sdsp.status(tmp_path).to_dict(), allow_nan=False))
    assert printed["findings"][0] == first
    trees = printed["baselines"]["lightgbm"]
    assert trees["verdict"] == "winner_behind"
    assert trees["test"]["auc_by_domain"]["home"]["high"] < -0.3
    assert invoke("status", tmp_path).stdout.startswith(first)
    assert "<ul><li>A baseline beats" in sdsp.report(tmp_path).path.read_text("utf-8")
    _, parent, _ = mlflow_runs(store_of(tmp_path))
    assert parent.data.tags["mlflow.note.content"].split("\n\n")[1].startswith("**A baseline beats")
    assert parent.data.metrics["test_auc_gain_over.lightgbm"] == trees["test"]["auc"]["gain"]


def test_the_winner_is_scored_as_its_trial_was_and_on_its_own_domains(tmp_path, fits):
    result = sweep(tmp_path, {"training.domains": ["small", "friend"], "training.max_epochs": 6})
    assert fits["lightgbm"].call_args.args[0].splits["train"].rows.counts[2] == 0
    table = result.baselines.dropna(subset="domain").set_index(["model", "split", "domain"])
    scores = table.score.unstack(["model", "split"]).loc[result.domains.index]
    for split in ("validation", "test"):
        np.testing.assert_allclose(scores["winner", split], result.domains[f"{split}_auc"])
    assert scores.loc["other"].isna().all()
    assert table.gain["base_rates", "test", "small"] == scores["winner", "test"]["small"] - 0.5
    assert not result.doubts
    assert "the winner is ahead of" in result.findings[0] and "base rates" in result.findings[0]


def test_they_are_fitted_once_for_each_winner(tmp_path, fits):
    poor = {"search.space.training.learning_rate": [1e-5, 0.01], "training.max_epochs": 6}
    spec = SPEC | poor | {"training.learning_rate": 1e-5}
    assert sweep(tmp_path, {"search.baselines": False}, spec).baselines.empty
    added = sweep(tmp_path, spec=spec)
    assert (added.trained_now, calls(fits)) == (0, [1, 1, 1])
    assert sweep(tmp_path, spec=spec).baselines.equals(added.baselines)
    assert calls(fits) == [1, 1, 1]
    longer = sweep(tmp_path, {"search.trials": 2, "search.baselines": False}, spec)
    assert (longer.winner.trial.number, longer.to_dict()["baselines"]) == (1, {})
    assert list(sweep(tmp_path, {"search.trials": 2}, spec).to_dict()["baselines"]) == [*BASELINES]
    assert calls(fits) == [2, 2, 2]


def test_a_failure_is_told_and_only_that_baseline_is_retried(tmp_path, fits, caplog):
    fits["logistic"].side_effect = MemoryError("no room")
    result = sweep(tmp_path)
    said = "not compared with logistic regression (MemoryError: no room)"
    assert said in caplog.text and said in result.notes[-1]
    assert list(result.to_dict()["baselines"]) == ["base_rates", "lightgbm"]
    fits["logistic"].side_effect = None
    again = sweep(tmp_path)
    assert (list(again.to_dict()["baselines"]), calls(fits)) == ([*BASELINES], [1, 2, 1])
    assert again.notes == result.notes[:-1]


def test_a_winner_that_cannot_be_scored_again_still_wins(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("sdsp.plans.search.rivals.open_folder", Mock(side_effect=MemoryError))
    result = sweep(tmp_path)
    assert result.winner and result.baselines.empty
    assert "not compared with the baselines" in caplog.text


def test_they_reach_a_bucket_and_a_damaged_file_is_made_again(tmp_path):
    stored = sweep((tmp_path / "bucket").as_uri()).baselines
    folder = shutil.copytree(tmp_path / "bucket", tmp_path / "copy")
    assert len(stored) == 4 * 2 * 5 and sdsp.status(folder).baselines.equals(stored)
    (folder / "plans/sweep/baselines.json").write_text("{")
    assert sdsp.status(folder).baselines.empty
    assert sweep(folder).baselines.equals(stored)
