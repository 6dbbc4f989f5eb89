"""Whether a node reaches the tracking server."""

import os
import socket

import pytest
from serving import serving
from werkzeug import Request, Response

import sdsp
from sdsp.cluster.node_probe import probe


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def nobody():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


def test_a_server_is_reached_through_a_proxy_unless_it_is_exempt(nobody, monkeypatch):
    asked = []

    @Request.application
    def proxy(request):
        asked.append(request.base_url)
        return Response("{}")

    with serving(proxy) as address:
        monkeypatch.setenv("http_proxy", address)
        assert probe(f"http://{nobody}/mlflow/")["tracking"] == "yes"
        monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        assert probe(f"http://{nobody}")["tracking"].endswith("Connection refused")
    assert asked == [f"http://{nobody}/mlflow/api/2.0/mlflow/experiments/search"]


def test_a_dead_proxy_is_blamed_without_its_password(nobody, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:hunter2@{nobody}")
    with serving(Response("{}")) as address:
        said = probe(address)["tracking"]
    assert said.startswith("at the proxy: ")
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("status", "said"), [(200, "yes"), (401, "login"), (403, "HTTP 403: a"), (302, "HTTP 302: a")]
)
def test_the_servers_answer_is_passed_on(status, said):
    with serving(Response("a", status, {"Location": "/login"})) as address:
        assert probe(address)["tracking"] == said


def test_a_database_is_tried_directly(nobody, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{nobody}")
    with socket.create_server(("127.0.0.1", 0)) as database:
        uri = f"postgresql://127.0.0.1:{database.getsockname()[1]}/mlflow"
        assert probe(uri)["tracking"] == "yes"


@pytest.mark.parametrize("uri", ["sqlite:///mlflow.db", "databricks", "databricks://localhost"])
def test_a_store_that_names_no_server_is_refused(uri):
    with pytest.raises(sdsp.InputError, match="names no server"):
        sdsp.cluster_check(tracking_uri=uri)
