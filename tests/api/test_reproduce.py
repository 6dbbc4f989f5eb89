"""Real trainings and the real MLflow. tests/cluster/test_machines.py has a table on Ray."""

import json
import re

import pytest
from commands import invoke, invoke_json, mlflow_runs, store_of
from support import ODD_NAME, ORACLE, TINY, write_spec

import sdsp

pytestmark = pytest.mark.slow


@pytest.mark.mlflow_in_process
def test_a_figure_from_the_command_line_to_mlflow(tmp_path, page):
    from playwright.sync_api import expect

    out = tmp_path / ODD_NAME
    command = ["reproduce", "figure5", "--spec", write_spec(tmp_path, ORACLE), "--out", out]
    command += ["reproduce.seeds=2", "reproduce.rates=[0.02,1e-5]", "training.max_epochs=2"]
    done = invoke(*command, "--json")
    assert done.returncode == 0, done.stderr
    assert re.search(r"figure5 takes 42 trainings; 42 to run, in roughly", done.stderr)
    printed = json.loads(done.stdout)
    assert printed["trials"]["complete"] == printed["trained_now"] == 42
    assert {row["rate"] for row in printed["exhibits"]["figure5"]["numbers"]} == {0.02}
    assert "seeds only" not in " ".join(printed["exhibits"]["figure5"]["notes"])
    client, parent, children = mlflow_runs(store_of(out))
    logged = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert {path.name for path in out.glob("paper/*")} | {"summary.html"} == logged
    assert {"figure5.pdf", "figure5.png", "figure5.csv"} <= logged
    assert (len(children), parent.info.status) == (42, "FINISHED")
    again = invoke_json(*command)
    assert (again["trained_now"], again["files"]) == (0, printed["files"])
    with sdsp.ui(out, port=0) as server:
        page.goto(server.url)
        summary = page.frame_locator("iframe").first
        expect(summary.locator("h1")).to_contain_text("Figure 5")
        assert summary.locator("img").evaluate("image => image.naturalWidth") > 1000
        page.goto(server.links["All trials, by model"])
        expect(page.get_by_text("42 matching runs")).to_be_visible()
    with pytest.raises(sdsp.InputError, match="keeps scores and no model"):
        sdsp.load(out)


def test_the_sizes_on_movielens_are_the_papers(movielens, tmp_path):
    def made(name):
        return sdsp.reproduce(name, {"data.path": movielens}, out=tmp_path).exhibits[name]

    assert made("table6").claims.evidence.item().startswith("12 of 12 agree")
    whole = made("table1").numbers.iloc[-1]
    assert (whole.users, whole.training_rows, whole.published_training_rows) == (
        6040,
        800_167,
        800_167,
    )


def test_scoring_is_timed_for_each_model(tmp_path):
    made = sdsp.reproduce("table4", ["model.backbone=ple"], spec=TINY, out=tmp_path)
    numbers = made.exhibits["table4"].numbers.set_index("model")
    assert (numbers.milliseconds > 0).all()
    times = numbers.milliseconds
    assert numbers.increase["PLE+SDSP"] == pytest.approx(times["PLE+SDSP"] - times["PLE"])
    assert "PLE (same size)" in sdsp.report(tmp_path).path.read_text("utf-8")
