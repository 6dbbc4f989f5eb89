"""What is refused before a cluster is reached. tests/cluster has the rest."""

import socket

import pytest
from support import TINY

import sdsp


@pytest.fixture
def nobody():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command": "swep"}, "Did you mean sweep"),
        ({"out": "runs/ml"}, "inside the job's temporary folder"),
        ({"command": "oracle", "winner_of": "runs/ml"}, "--winner-of runs/ml would be inside"),
        ({"overrides": ["search.trails=3"]}, "Did you mean search.trials"),
        ({"spec": "movielens", "overrides": ["data.path=gone.zip"]}, "gone.zip is not here"),
        ({"tracking_uri": "me:hunter2@127.0.0.1:1"}, "takes a server"),
        ({"tracking_uri": "htp://127.0.0.1:1"}, "takes a server"),
        ({"tracking_uri": "http://me:hunter2/#@127.0.0.1:1"}, "Percent-encode"),
        ({"tracking_uri": "sqlite:///my.db"}, "needs a whole path"),
        ({"tracking_uri": "https://me:hunter2@127.0.0.1:1/mlflow"}, "Cannot use Ray's dashboard"),
        ({}, "Cannot use Ray's dashboard"),
    ],
)
def test_a_mistake_is_named(nobody, changes, message):
    sound = {"command": "sweep", "spec": TINY, "out": "/runs/ml", "address": f"http://{nobody}"}
    with pytest.raises(sdsp.InputError, match=message) as refusal:
        sdsp.submit(**sound | changes)
    assert "hunter2" not in str(refusal.value)


def test_the_heads_own_address_is_not_taken_for_the_dashboard(nobody):
    with pytest.raises(sdsp.InputError, match="Jobs go to Ray's dashboard"):
        sdsp.jobs(address=nobody)


def test_data_too_large_to_upload_is_left_to_the_head(nobody, tmp_path, caplog):
    with (tmp_path / "big.zip").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(sdsp.InputError, match="Cannot use Ray's dashboard"):
        data = {"data.path": tmp_path / "big.zip"}
        sdsp.submit("sweep", "movielens", data, out="/runs", address=f"http://{nobody}")
    assert "The head must have it" in caplog.text
