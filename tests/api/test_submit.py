"""What is refused before a cluster is reached, and what is sent. tests/cluster has the rest."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile

import pytest
from ray.dashboard.modules import dashboard_sdk
from serving import serving
from support import ROOT, TINY
from werkzeug import Request, Response

import sdsp
from sdsp.cluster import jobs

# Run in the parcel, whose copy of sdsp is then the one imported.
PLANS_ON_THE_HEAD = """
import json
from sdsp.plans.paper.spec import load_exhibits
call = json.load(open("call.json"))["arguments"]
print(*(one.name for one in load_exhibits(call["name"], call["spec"], call["overrides"], False)))
"""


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


@pytest.fixture
def dashboard(tmp_path, monkeypatch):
    """Takes a job from Ray's own client, and unpacks its parcel in `head`."""
    monkeypatch.setattr(dashboard_sdk, "get_auth_headers_if_auth_enabled", lambda headers: {})

    @Request.application
    def answer(request):
        if request.method == "PUT":
            zipfile.ZipFile(io.BytesIO(request.data)).extractall(tmp_path / "head")
        elif "/packages/" in request.path:
            return Response(status=404)
        replies = {
            "version": {"ray_version": "2.61.0"},
            "jobs": {"job_id": "1", "submission_id": "1"} if request.data else [],
            "logs": {"logs": ""},
        }
        ended = {"type": "SUBMISSION", "status": "SUCCEEDED", "entrypoint": "", "start_time": 0}
        return Response(json.dumps(replies.get(request.path.rstrip("/").split("/")[-1], ended)))

    with serving(answer) as address:
        yield address


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "spec", "plans"),
    [
        ("msdcr", "msdcr-movielens", {"msdcr-comparison", "msdcr-ablation", "msdcr-sizes"}),
        ("all", "demo", {"table1", "figure3"}),
        ("Mine.yaml", "demo", {"mine"}),
    ],
)
def test_the_head_finds_the_same_plans(dashboard, tmp_path, monkeypatch, name, spec, plans):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "sweeps/figure3.yaml", "Mine.yaml")
    sdsp.submit("reproduce", name, data_spec=spec, out="/runs", address=dashboard)
    found = subprocess.check_output([sys.executable, "-c", PLANS_ON_THE_HEAD], cwd="head")
    assert plans <= set(found.decode().split())


@pytest.mark.parametrize(
    ("inherited", "given", "sent", "secrets"),
    [
        ("http://127.0.0.1:1", None, "http://127.0.0.1:1", {"MLFLOW_TRACKING_TOKEN"}),
        ("http://127.0.0.1:1", "databricks", "databricks", {"DATABRICKS_TOKEN"}),
        ("http://127.0.0.1:1", "", "", set()),
        ("sqlite:///mine.db", None, None, set()),
        ("./mlruns", None, None, set()),
    ],
)
def test_the_job_gets_the_store_and_only_its_secrets(
    dashboard, tmp_path, monkeypatch, inherited, given, sent, secrets
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", inherited)
    for name in ("MLFLOW_EXPERIMENT_NAME", "MLFLOW_TRACKING_TOKEN", "DATABRICKS_TOKEN"):
        monkeypatch.setenv(name, "mine")
    sdsp.submit("sweep", TINY, out="/runs", address=dashboard, tracking_uri=given)
    call = json.loads((tmp_path / "head/call.json").read_text())
    assert call["arguments"].get("tracking_uri") == sent
    ours = {name for name, value in call["environment"].items() if value == "mine"}
    assert ours == {"MLFLOW_EXPERIMENT_NAME", *secrets}


def test_a_dashboard_is_reached_through_a_proxy(dashboard, nobody, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", dashboard)
    assert sdsp.jobs(address=f"http://{nobody}").empty


def test_a_dashboard_that_stays_silent_is_given_up_on(monkeypatch):
    monkeypatch.setattr(jobs, "_ANSWER_SECONDS", 0.2)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(sdsp.InputError, match="timed out"),
    ):
        sdsp.jobs(address=f"http://127.0.0.1:{silent.getsockname()[1]}")
