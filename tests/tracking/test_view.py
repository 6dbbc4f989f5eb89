import json
import shutil
import socket
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from commands import mlflow_runs, store_of
from hypothesis import given
from hypothesis import strategies as st
from scripted_plans import peaked_curve, play, scripted, searching
from support import ODD_DOMAINS, ODD_NAME, RATES, TINY

import sdsp
from sdsp.ledger.ledger import Ledger
from sdsp.tracking import content
from sdsp.tracking.content import key_names
from sdsp.tracking.empty_store import empty_store
from sdsp.tracking.launcher import WriterProcess
from sdsp.tracking.server import Server, choose_port
from sdsp.tracking.writer import Writer


@pytest.fixture
def write(tmp_path, monkeypatch):
    """A sweep's last pass, without a process of its own."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlflow.db").write_bytes(empty_store())

    def write_from(folder):
        assert Writer(Ledger(folder), "sweep", store_of(tmp_path)).write(final=True) is None

    return write_from


def artifacts(client, run):
    return {file.path for file in client.list_artifacts(run.info.run_id)}


@given(st.lists(st.text() | st.text("aA/._ 01"), unique=True))
def test_domain_names_become_distinct_valid_keys(domains):
    from mlflow.utils.validation import _validate_metric_name

    names = key_names(domains)
    assert len({name.casefold() for name in names}) == len(domains)
    for name in names:
        _validate_metric_name(f"distance/{name}/{name}")


@pytest.mark.slow
def test_the_parent_names_the_winner_and_holds_the_plots(swept):
    folder, printed = swept
    client, parent, children = mlflow_runs(store_of(folder))
    best = max(children, key=lambda run: run.data.metrics["best_validation_auc_within_domains"])
    assert (
        best.info.run_name == parent.data.tags["winner"] == f"trial-{printed['best']['number']:03}"
    )
    assert parent.data.metrics["test_auc"] == printed["best"]["test"]["auc"]
    assert "one seed" in parent.data.tags["mlflow.note.content"]
    plots = {"history.png", "importance.png", "auc_by_setting.png", "winner_selection.png"}
    tables = {"ranking.csv", "baselines.csv"}
    assert artifacts(client, parent) == plots | tables | {"summary.html", "winner.json"}
    assert {path.name for path in folder.parent.iterdir()} == {ODD_NAME, "spec.yaml"}
    for run in [parent, *children]:
        assert {"seed", "version.torch", "version.ray", "version.sdsp"} <= run.data.tags.keys()
        assert (
            run.inputs.dataset_inputs[0].dataset.digest == sdsp.status(folder).plan.data.fingerprint
        )


@pytest.mark.slow
def test_each_child_is_its_trials_record(swept):
    client, _, children = mlflow_runs(store_of(swept[0]))
    trials = sdsp.status(swept[0]).records
    assert {trial.record.state for trial in trials} == {"complete", "pruned"}
    for run, trial in zip(children, trials, strict=True):
        assert run.data.tags["state"] == trial.record.state
        assert run.info.status == ("FINISHED" if trial.record.outcome else "KILLED")
        assert run.data.params.keys() == trial.proposal.config.keys()
        assert run.data.metrics["best_validation_auc_within_domains"] == trial.objective
        assert "selection.png" in artifacts(client, run)
        assert sum(key.startswith(("distance/", "mask/")) for key in run.data.metrics) == 12
        for key, value in {
            "validation_auc_within_domains": lambda point: point.objective,
            "validation_logloss/other": lambda point: point.scores.by_domain["logloss"][2],
            "distance/small/other": lambda point: point.distances[0][2],
            "mask/other/friend": lambda point: point.selected[2][1],
            "epsilon": lambda point: point.epsilon,
        }.items():
            logged = sorted(client.get_metric_history(run.info.run_id, key), key=lambda m: m.step)
            assert [metric.value for metric in logged] == list(map(value, trial.record.history))


@pytest.mark.slow
@pytest.mark.mlflow
def test_a_moved_folder_keeps_its_runs_and_figures(swept, tmp_path):
    moved = shutil.copytree(swept[0], tmp_path / "moved")
    assert WriterProcess(moved, ["sweep"], None).finish() is None
    client, parent, children = mlflow_runs(store_of(moved))
    assert parent.info.run_id == mlflow_runs(store_of(swept[0]))[1].info.run_id
    assert all(run.info.artifact_uri.startswith(moved.as_uri()) for run in [parent, *children])
    assert "history.png" in artifacts(client, parent)


@pytest.mark.slow
def test_with_many_domains_the_matrices_are_a_file(tmp_path, write, no_drawing):
    domains = {f"d{d}": {"rows": 200, "world": "a"} for d in range(9)}
    with searching(tmp_path, TINY | {"data.domains": domains}) as plan:
        play(plan, lambda config: scripted([0.6, 0.7], domains=9))
    write(tmp_path)
    client, _, (run,) = mlflow_runs(store_of(tmp_path))
    assert not [key for key in run.data.metrics if key.startswith(("distance", "mask"))]
    file = client.download_artifacts(run.info.run_id, "selection.json", tmp_path)
    assert len(json.loads(Path(file).read_text())["validations"][1]["distances"]) == 9


@pytest.mark.slow
@pytest.mark.mlflow
def test_a_dead_server_loses_nothing_and_a_live_one_catches_up(tmp_path, caplog):
    spec, folder = TINY | RATES | {"search.trials": 2}, tmp_path / "out"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        assert sdsp.sweep(spec, out=folder, tracking_uri=uri).counts["complete"] == 2
    assert "Cannot write to MLflow" in caplog.text
    assert "hunter2" not in caplog.text
    assert not [p for p in folder.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
    (tmp_path / "mlflow.db").write_bytes(empty_store())
    with Server(tmp_path, choose_port(0), {"home": ""}) as server:
        assert sdsp.sweep(spec, out=folder, tracking_uri=server.address).trained_now == 0
        client, parent, children = mlflow_runs(server.address)
        assert [run.info.status for run in children] == ["FINISHED"] * 2
        assert "summary.html" in artifacts(client, parent)
    assert not (folder / "mlflow.db").exists()


@pytest.mark.slow
def test_an_oracle_has_tagged_children_and_its_matrices_on_the_parent(measured, tmp_path):
    folder, printed, _ = measured
    client, parent, children = mlflow_runs(store_of(folder))
    assert Counter((run.data.tags["kind"], run.data.tags["seed"]) for run in children) == {
        (kind, seed): count
        for kind, count in (("learned", 1), ("baseline", 1), ("data", 6))
        for seed in "12"
    } | {("test", "1"): 1}
    assert parent.data.metrics["sharing/a_b.1"] == printed["sharing"]["a/b"]["gain"]
    assert len({run.data.tags["subset"] for run in children}) == 8
    assert parent.info.status == "FINISHED"
    # The names a/b and a_b would be one key.
    assert parent.data.metrics["transfer/a_b.1/a_b.2"] == printed["transfer"][1][2]
    assert parent.data.metrics["transfer/a_b.2/a_b.1"] == printed["transfer"][2][1]
    saved = client.download_artifacts(parent.info.run_id, "transfer_leave_one_out.csv", tmp_path)
    matrix = pd.read_csv(saved, index_col=0)
    assert list(matrix) == list(matrix.index) == [f"'{ODD_DOMAINS[0]}", *ODD_DOMAINS[1:]]
    assert matrix.loc["a/b", "a_b"] == pytest.approx(printed["transfer"][1][2])


@pytest.mark.slow
def test_one_column_finds_the_winner_of_many_peaked_trials(tmp_path, write, monkeypatch):
    monkeypatch.setattr(content, "_FIRST_WITH_FIGURES", 2)
    monkeypatch.setattr(content, "_BEST_WITH_FIGURES", 3)
    spec = TINY | RATES | {"search.trials": 12, "search.random_trials": 12}
    with searching(tmp_path, spec) as plan:
        peaks = [max(peaked_curve(trial.proposal.config)) for trial in play(plan).trials]
    write(tmp_path)
    client, parent, runs = mlflow_runs(store_of(tmp_path))
    children = f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    by_auc = ["metrics.best_validation_auc DESC"]
    first, *_ = client.search_runs([parent.info.experiment_id], children, order_by=by_auc)
    assert first.data.metrics["best_validation_auc"] == max(peaks)
    assert first.data.metrics["validation_auc"] < max(peaks)
    assert (
        first.info.run_name == parent.data.tags["winner"] == f"trial-{peaks.index(max(peaks)):03}"
    )
    late = sorted(range(2, 12), key=peaks.__getitem__)
    assert artifacts(client, runs[late[-1]]) == {"selection.json", "selection.png"}
    assert artifacts(client, runs[late[0]]) == {"selection.json"}


@pytest.mark.slow
def test_runs_that_a_dead_head_never_sent_to_its_bucket_are_replaced(tmp_path, write, no_drawing):
    spec, uri = TINY | RATES | {"search.trials": 3}, store_of(tmp_path)
    with searching(tmp_path / "head", spec) as plan:
        play(plan, trials=1).has_work()
        shutil.copytree(tmp_path / "head", tmp_path / "bucket")
        play(plan)
    write(tmp_path / "head")
    client, _, (kept, repeated, other) = mlflow_runs(uri)
    client.create_run(
        kept.info.experiment_id, tags={"sdsp.number": "0", "sdsp.plan": plan.record.id}
    )
    with searching(tmp_path / "bucket", spec | {"search.seed": 2}) as plan:
        play(plan)
    write(tmp_path / "bucket")
    _, _, runs = mlflow_runs(uri)
    assert [run.data.tags["trial"] for run in runs] == [t.proposal.trial for t in plan.trials]
    assert runs[2].data.tags["trial"] != other.data.tags["trial"]
    assert (
        runs[2].data.params["training.learning_rate"] != other.data.params["training.learning_rate"]
    )
    assert [run.info.run_id for run in runs[:2]] == [kept.info.run_id, repeated.info.run_id]
    assert len(client.get_metric_history(repeated.info.run_id, "best_validation_auc")) == 1
