"""What the writer does when the plan or the store has changed under it."""

import pytest
from commands import mlflow_runs, store_of
from mlflow import MlflowClient
from scripted_plans import oracle_here, scripted_skill
from support import TINY

import sdsp
from sdsp.ledger.ledger import Ledger
from sdsp.tracking.empty_store import empty_store
from sdsp.tracking.writer import Writer

pytestmark = pytest.mark.slow


@pytest.fixture
def store(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlflow.db").write_bytes(empty_store())
    return store_of(tmp_path)


def test_an_oracle_with_fewer_subsets_has_the_runs_that_status_counts(tmp_path, store):
    shown = []
    for subsets in ("all", "estimated", "all"):
        spec = TINY | {"oracle.seeds": 2, "oracle.subsets": subsets}
        oracle_here(tmp_path, spec, scripted_skill(lambda *_: 1))
        following = Writer(Ledger(tmp_path), "oracle-data", store)
        following.write(final=False)
        following.write(final=True)
        _, parent, children = mlflow_runs(store)
        status = sdsp.status(tmp_path)
        assert [run.data.tags["trial"] for run in children] == [
            trial.proposal.trial for trial in status.records
        ]
        assert f"{len(children)} complete" in parent.data.tags["mlflow.note.content"]
        shown.append(len(children))
    assert shown == [16, 9, 16]


def test_runs_are_written_without_their_files_and_get_them_later(tmp_path, store, searched):
    (tmp_path / "root").write_text("in the way")
    MlflowClient(store).create_experiment("sdsp-synthetic", str(tmp_path / "root/files"))
    assert isinstance(Writer(searched, "sweep", store).write(final=True), OSError)
    client, parent, children = mlflow_runs(store)
    assert [run.info.status for run in [parent, *children]] == ["FINISHED"] * 4
    (tmp_path / "root").unlink()
    assert Writer(searched, "sweep", store).write(final=True) is None
    for run in [parent, *children]:
        assert client.list_artifacts(run.info.run_id)
        assert len(client.get_metric_history(run.info.run_id, "best_validation_auc")) == 1


def test_a_deleted_experiment_stays_deleted(store, searched, monkeypatch):
    client = MlflowClient(store)
    theirs = client.create_run(deleted := client.create_experiment("sdsp-synthetic"))
    client.delete_experiment(deleted)
    for _ in range(2):
        Writer(searched, "sweep", store).write(final=True)
    assert client.get_run(theirs.info.run_id).info.lifecycle_stage == "deleted"
    _, parent, children = mlflow_runs(store)
    assert client.get_experiment(parent.info.experiment_id).name == "sdsp-synthetic-2"
    assert len(children) == 3
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "sdsp-synthetic")
    with pytest.raises(sdsp.SdspError, match="Name another in MLFLOW_EXPERIMENT_NAME"):
        Writer(searched, "sweep", store).write(final=True)


def test_in_its_own_store_a_plan_stays_in_the_experiment_named_first(store, searched, monkeypatch):
    for name in ("mine", ""):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
        Writer(searched, "sweep", None).write(final=True)
    client, parent, _ = mlflow_runs(store)
    assert client.get_experiment(parent.info.experiment_id).name == "mine"
