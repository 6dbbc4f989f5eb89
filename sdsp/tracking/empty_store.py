"""A new MLflow store. Its migrations take seconds, so each release runs them only once."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from mlflow import MlflowClient, __version__

from sdsp.files import cache_folder, write_atomically


def empty_store() -> bytes:
    """The content of a SQLite file with MLflow's tables and no runs."""
    cached = cache_folder() / "mlflow" / f"empty-{__version__}.db"
    with suppress(OSError, sqlite3.Error):
        if _is_whole(content := cached.read_bytes()):
            return content
    content = _migrated()
    with suppress(OSError):
        write_atomically(cached, content)
    return content


def _is_whole(content: bytes) -> bool:
    if not content:
        return False
    with closing(sqlite3.connect(":memory:")) as store:
        store.deserialize(content)
        return store.execute("PRAGMA quick_check").fetchall() == [("ok",)]


def _migrated() -> bytes:
    # Made aside, because a store whose migrations were cut short never opens again.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as aside:
        file = Path(aside, "empty.db")
        MlflowClient(f"sqlite:///{file}").get_experiment("0")
        with closing(sqlite3.connect(file)) as store, store:
            # Or the default experiment of every later store would point into this working folder.
            store.execute("UPDATE experiments SET artifact_location = 'mlruns/0'")
        return file.read_bytes()
