"""A real `mlflow models serve` gives the scores that the training gave."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pandas as pd
import pytest
from commands import wait_for
from mixed_rows import mixed_rows, requests
from numpy.testing import assert_allclose
from packaging.requirements import Requirement

import sdsp
from sdsp.api.export import export
from sdsp.tracking.location import mlflow_environment


def unneeded_modules(folder):
    """sdsp's dependencies that are not in the model's requirements, nor in theirs."""
    waiting, needed = (folder / "requirements.txt").read_text().split(), set()
    while waiting:
        wanted = Requirement(waiting.pop())
        name = wanted.name.lower().replace("_", "-")
        if name not in needed and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            needed.add(name)
            waiting += requires(name) or []
    own = {Requirement(line).name for line in requires("sdsp")} - needed
    return [module for module, names in packages_distributions().items() if {*names} <= own]


@pytest.fixture(scope="module")
def post(exported, tmp_path_factory):
    """To a server of a moved copy, which can import neither this sdsp nor what it did not pin."""
    home = tmp_path_factory.mktemp("served")
    folder = shutil.copytree(exported.mlflow, home / "moved model")
    (home / "hidden").mkdir()
    for module in {"sdsp", *unneeded_modules(folder)}:
        (home / f"hidden/{module}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # to find uvicorn
    options = ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "models", "serve", "-m", folder, *options],
        env=mlflow_environment(inherit=False) | {"PATH": path, "PYTHONPATH": str(home / "hidden")},
        cwd=home,
        start_new_session=True,
    )

    def post(body, kind="application/json"):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        content = body if isinstance(body, str) else json.dumps(body)
        connection.request("POST", "/invocations", content.encode(), {"Content-Type": kind})
        with connection.getresponse() as response:
            answer = json.load(response)
        connection.close()
        return answer["predictions"] if response.status == 200 else (response.status, answer)

    def listening():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listening)
        yield post
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def as_json(rows, orient="records"):
    return {f"dataframe_{orient}": json.loads(rows.to_json(orient=orient))}


def assert_agree(scores, expected):
    assert isinstance(scores, list), scores
    assert_allclose(scores, expected, rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["records", "split", "csv"])
def test_the_server_agrees_with_training(trained, post, form):
    assert {"00123", "123"} <= {*trained.rows.user} and trained.rows.price.hasnans
    # Without its longest ids, the column of users looks like small numbers.
    for chosen in (slice(None), (trained.rows.user.str.len() < 9).to_numpy(), [3]):
        rows = trained.rows.iloc[chosen]
        request = (rows.to_csv(index=False), "text/csv") if form == "csv" else [as_json(rows, form)]
        assert_agree(post(*request), trained.scores[chosen])


@pytest.mark.slow
@pytest.mark.parametrize("orient", ["records", "split"])
def test_ids_may_be_numbers_and_numbers_text(trained, post, orient):
    chosen = (trained.rows.user != "00123").to_numpy()
    rows = trained.rows[chosen].astype({"user": "int64", "item": "Int64", "age": str})
    assert rows.item.hasnans and rows.user.max() > 2**53
    rows["tags"] = rows.tags.str.split("|")
    assert_agree(post(as_json(rows, orient)), trained.scores[chosen])


@pytest.mark.slow
def test_other_names_and_a_side_tables_column_reach_the_model(trained, exported, post):
    rows = trained.rows.rename(columns={"user": "member", "tab": "domain"}).assign(brand="NA")
    expected = sdsp.load(exported.model).score(rows)
    assert abs(expected - trained.scores).max() > 1e-3
    assert_agree(post(as_json(rows)), expected)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["records", "split", "csv"])
def test_a_row_scores_alike_in_any_request_and_spelling(exported, post, form):
    plain, records = mixed_rows(60, seed=3, spellings=["user", "member"])
    expected = sdsp.load(exported.model).score(plain).to_numpy()
    for places in requests(len(records), seed=3):
        request = [{"dataframe_records": [records[place] for place in places]}]
        rows = pd.DataFrame(request[0]["dataframe_records"]).assign(tags=plain.tags[places].values)
        if form != "records":
            request = (rows.to_csv(), "text/csv") if form == "csv" else [as_json(rows, form)]
        assert_agree(post(*request), expected[places])


@pytest.mark.slow
def test_a_request_of_only_unknown_domains_is_scored(trained, exported, post):
    rows = trained.rows.assign(tab="live")
    assert len(rows) > 100
    assert_agree(post(as_json(rows)), sdsp.load(exported.model).score(rows))


@pytest.mark.slow
def test_bad_rows_are_refused_with_the_reason(trained, post):
    rows = trained.rows.head(2)
    rounded = [as_json(rows)["dataframe_records"][0] | {"user": id} for id in (2**60 + 1, None)]
    for request, reason in [
        (as_json(rows.assign(price="dear")), "not a number"),
        (as_json(rows.drop(columns="age")), "missing inputs ['age']"),
        ({"dataframe_records": rounded}, "rounded as a float"),
    ]:
        status, answer = post(request)
        assert status == 400 and reason in answer["message"]


@pytest.mark.slow
def test_requests_at_once_keep_each_domains_weights_apart(trained, post):
    with ThreadPoolExecutor(8) as pool:
        for scores in pool.map(post, [as_json(trained.rows)] * 48):
            assert_agree(scores, trained.scores)


def test_it_holds_no_path_of_this_machine_and_no_pickle(exported, tmp_path_factory):
    places = [str(tmp_path_factory.getbasetemp()), str(Path(sdsp.__file__).parent), sys.prefix]
    for path in filter(Path.is_file, exported.mlflow.rglob("*")):
        assert path.suffix in (
            "",
            ".py",
            ".pyi",
            ".typed",
            ".html",
            ".csv",
            ".json",
            ".safetensors",
            ".yaml",
            ".txt",
        ), path
        assert not [place for place in places if place.encode() in path.read_bytes()], path


def test_a_value_that_csv_would_lose_is_named(exported, tmp_path, caplog):
    export(exported.model, out=tmp_path)
    assert "reads the brand 'NA' as a gap in CSV" in caplog.text
