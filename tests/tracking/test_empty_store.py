from pathlib import Path

import pytest
from commands import store_of
from mlflow import MlflowClient

from sdsp.tracking import empty_store as module
from sdsp.tracking.empty_store import empty_store


@pytest.fixture
def migrations(tmp_path, monkeypatch):
    """An empty cache, and a list that grows each time the migrations would run."""
    content, runs = empty_store(), []
    monkeypatch.setenv("SDSP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(module, "_migrated", lambda: runs.append(1) or content)
    return runs


def test_mlflow_opens_it_as_it_is_and_it_names_no_folder(tmp_path):
    (tmp_path / "mlflow.db").write_bytes(empty_store())
    (default,) = MlflowClient(store_of(tmp_path)).search_experiments()
    assert not Path(default.artifact_location).is_absolute()
    assert (tmp_path / "mlflow.db").read_bytes() == empty_store()


def test_each_release_of_mlflow_migrates_once(migrations, monkeypatch):
    assert empty_store() == empty_store()
    assert len(migrations) == 1
    monkeypatch.setattr(module, "__version__", "99.0")
    empty_store()
    assert len(migrations) == 2


@pytest.mark.parametrize("length", [0, 50, 50_000])
def test_a_cached_copy_that_was_cut_short_is_made_again(migrations, tmp_path, length):
    whole = empty_store()
    (cached,) = tmp_path.glob("cache/mlflow/*.db")
    cached.write_bytes(whole[:length])
    assert empty_store() == whole == cached.read_bytes()


def test_a_cache_that_cannot_be_written_only_costs_time(migrations, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    assert empty_store() == empty_store()
    assert len(migrations) == 2
