"""Windows is simulated: it refuses to replace or delete a file that a reader has open."""

import threading
from pathlib import Path

import pytest

from sdsp import files
from sdsp.errors import SdspError
from sdsp.ledger.storage import Storage


@pytest.fixture
def record(tmp_path):
    (tmp_path / "trial").mkdir()
    (tmp_path / "trial/record.json").write_bytes(b"old")
    return tmp_path / "trial/record.json"


@pytest.fixture
def reader(record, monkeypatch):
    def as_on_windows(change, code):
        def unless_open(*paths, **options):
            if record in paths and not file.closed:
                refusal = PermissionError(13, "Access is denied")
                refusal.winerror = code
                raise refusal
            return change(*paths, **options)

        return unless_open

    monkeypatch.setattr(Path, "replace", as_on_windows(Path.replace, 5))
    monkeypatch.setattr(Path, "unlink", as_on_windows(Path.unlink, 32))
    with record.open("rb") as file:
        yield file


def test_a_record_is_replaced_once_its_reader_is_done(tmp_path, record, reader):
    threading.Timer(0.2, reader.close).start()
    Storage(tmp_path).write(record, b"new")
    assert record.read_bytes() == b"new"


def test_a_record_is_deleted_once_its_reader_is_done(tmp_path, record, reader):
    threading.Timer(0.2, reader.close).start()
    assert Storage(tmp_path).delete(record)
    assert not record.exists()


def test_a_reader_that_stays_is_not_waited_for(tmp_path, record, reader, monkeypatch):
    monkeypatch.setattr(files, "_READER_SECONDS", 0.05)
    with pytest.raises(SdspError, match="Access is denied"):
        Storage(tmp_path).write(record, b"new")
    assert list(record.parent.iterdir()) == [record]
