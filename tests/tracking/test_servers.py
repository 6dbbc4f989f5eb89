"""A real MLflow server with cluster/mlflow's logins, and what can stand in front of one."""

import configparser
import importlib.util
import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle

import psutil
import pytest
import requests
from commands import wait_for
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from serving import serving
from support import RATES, ROOT, TINY, needs
from werkzeug import Request, Response

import sdsp
from sdsp.tracking.empty_store import empty_store
from sdsp.tracking.location import mlflow_environment
from sdsp.tracking.server import choose_port
from sdsp.tracking.writer import Writer

pytestmark = pytest.mark.slow
PASSWORD = "twelve-letters-or-more"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    needs("mlflow[auth]", importlib.util.find_spec("flask_wtf"))
    home, port, logins = (
        tmp_path_factory.mktemp("server"),
        choose_port(0),
        configparser.ConfigParser(),
    )
    logins.read(ROOT / "cluster/mlflow/auth.ini")
    logins["mlflow"]["database_uri"] = "sqlite:///logins.db"
    with (home / "auth.ini").open("w") as file:
        logins.write(file)
    (home / "mlflow.db").write_bytes(empty_store())
    variables = {
        "MLFLOW_AUTH_CONFIG_PATH": "auth.ini",
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": PASSWORD,
    }
    options = ["--app-name=basic-auth", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    process = psutil.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        cwd=home,
        env=mlflow_environment(inherit=False) | variables,
        stdin=subprocess.DEVNULL,
    )
    address = f"http://127.0.0.1:{port}"

    def is_up():
        assert process.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(f"{address}/health").ok

    try:
        wait_for(is_up)
        for user in ("ann", "bob"):
            account = {"username": user, "password": PASSWORD}
            create = f"{address}/api/2.0/mlflow/users/create"
            requests.post(create, json=account, auth=("admin", PASSWORD)).raise_for_status()
        yield address
    finally:
        for one in [*process.children(recursive=True), process]:
            one.kill()
        process.wait()


@pytest.fixture
def write(searched, no_drawing, monkeypatch):
    """The writer's last pass, in this process but in the writer's environment."""

    def write_to(uri, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for name, value in mlflow_environment().items():
            monkeypatch.setenv(name, value)
        assert Writer(searched, "sweep", uri).write(final=True) is None

    return write_to


def as_user(user, server):
    return server.replace("://", f"://{user}:{PASSWORD}@")


def passed_on(request, server):
    answer = requests.request(
        request.method,
        server + request.full_path,
        data=request.get_data(),
        headers={"Content-Type": request.content_type},
        auth=("ann", PASSWORD),
    )
    return Response(answer.content, answer.status_code)


def assert_all_there(server, experiment):
    client = MlflowClient(as_user("admin", server))
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 4
    assert all("best_validation_auc" in run.data.metrics for run in runs)


def test_a_second_user_gets_an_experiment_of_their_own(server, write):
    for user in ("ann", "bob", "bob"):
        write(as_user(user, server))
    assert_all_there(server, "sdsp-synthetic")
    assert_all_there(server, "sdsp-synthetic-2")


def test_a_server_that_refuses_everything_is_asked_twice(write):
    asked = []

    @Request.application
    def refusing(request):
        asked.append(request.path)
        return Response(status=403)

    with serving(refusing) as address, pytest.raises(MlflowException, match="403"):
        write(address)
    assert len(asked) == 2


@pytest.mark.mlflow
def test_the_environment_names_the_store_and_a_lost_answer_loses_nothing(
    server, searched, monkeypatch
):
    asked = Counter()

    @Request.application
    def losing_an_answer(request):
        answer = passed_on(request, server)
        asked[request.path] += 1
        is_lost = request.path.endswith("runs/create") and asked[request.path] == 2
        return Response(status=503) if is_lost else answer

    with serving(losing_an_answer) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "named")
        sdsp.sweep(TINY | RATES | {"search.trials": 3}, out=searched.folder, progress=False)
    assert_all_there(server, "named")
    assert not (searched.folder / "mlflow.db").exists()


def test_a_busy_server_is_asked_again(server, write):
    turn_away = cycle([True, False])

    @Request.application
    def busy(request):
        return Response(status=429) if next(turn_away) else passed_on(request, server)

    with serving(busy) as address:
        write(address, MLFLOW_EXPERIMENT_NAME="busy")
    assert_all_there(server, "busy")


def test_the_last_writes_arrive_though_the_shell_asks_for_background_logging(server, write):
    @Request.application
    def slow(request):
        time.sleep(0.4 * request.path.endswith("log-batch"))
        return passed_on(request, server)

    with serving(slow) as address:
        write(address, MLFLOW_EXPERIMENT_NAME="slow", MLFLOW_ENABLE_ASYNC_LOGGING="true")
        assert_all_there(server, "slow")


def test_on_databricks_the_experiment_is_in_the_users_folder(server, write, tmp_path):
    """Its client also repeats a request that may have made a run."""
    is_lost = cycle([True, False])

    @Request.application
    def workspace(request):
        if request.path.endswith("/scim/v2/Me"):
            return Response(json.dumps({"userName": "ann@example.com"}))
        if request.path.endswith("experiments/create"):
            if not request.json["name"].startswith("/"):
                return Response(json.dumps({"error_code": "INVALID_PARAMETER_VALUE"}), 400)
            request = Request.from_values(
                request.path,
                method="POST",
                json=request.json | {"artifact_location": str(tmp_path / "files")},
            )
        answer = passed_on(request, server)
        if request.path.endswith("runs/create") and next(is_lost):
            return Response(json.dumps({"error_code": "INTERNAL_ERROR"}), 500)
        return answer

    with serving(workspace) as host:
        write("databricks", DATABRICKS_HOST=host, DATABRICKS_TOKEN="x", DATABRICKS_AUTH_TYPE="pat")
    assert_all_there(server, "/Users/ann@example.com/sdsp-synthetic")
