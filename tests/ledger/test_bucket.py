"""What Arrow does on stores that the tests have no server for, replayed on a folder."""

import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import fs

from sdsp.ledger import bucket as module
from sdsp.ledger.bucket import Bucket, BucketError
from sdsp.ledger.lease import Lease


class Remote:
    """Like Arrow's Azure, a folder empties a file when it opens it for writing."""

    type_name = fs.AzureFileSystem(account_name="nobody", account_key="AAAA").type_name

    def __getattr__(self, name):
        return getattr(fs.LocalFileSystem(), name)


@pytest.fixture
def bucket(tmp_path):
    remote = Bucket(tmp_path.as_uri())
    remote._files = Remote()
    return remote


def test_on_azure_a_write_that_is_cut_short_leaves_the_old_content(bucket, tmp_path):
    @contextmanager
    def cut_short(*arguments):
        with fs.LocalFileSystem().open_output_stream(*arguments):
            raise OSError("connection lost")
        yield

    for content in (b"older", b"old"):
        bucket.write("record.json", content)
    assert [path.name for path in tmp_path.iterdir()] == ["record.json"]
    bucket._files.open_output_stream = cut_short
    with pytest.raises(BucketError, match="connection lost"):
        bucket.write("record.json", b"new")
    assert bucket.read("record.json") == b"old"


def test_a_lease_that_is_being_written_is_waited_for(bucket, tmp_path):
    live = Lease("a head", time.time())
    (tmp_path / "lease.json").touch()
    threading.Timer(0.2, live.write, [Bucket(tmp_path.as_uri())]).start()
    assert Lease.of(bucket) == live


def test_a_file_that_stays_empty_is_absent(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_SETTLE_SECONDS", 0)
    (tmp_path / "record.json").touch()
    assert bucket.read("record.json") is None


def test_a_file_that_grows_between_its_size_and_its_content_is_read_again(bucket, tmp_path):
    def overtaken(place):
        size = Path(place).stat().st_size
        Path(place).write_bytes(b"a longer version")
        return pa.BufferReader(Path(place).read_bytes()[:size])

    bucket.write("record.json", b"short")
    bucket._files.open_input_file = overtaken
    assert bucket.read("record.json") == b"a longer version"


@pytest.mark.slow
def test_google_storage_that_is_away_is_given_up_on(monkeypatch):
    monkeypatch.setattr(module, "_GCS_RETRY_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        there = f"scheme=http&endpoint_override=127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(BucketError, match="Cannot use gs://"):
            Bucket(f"gs://anonymous@runs/ml?{there}").read("lease.json")
