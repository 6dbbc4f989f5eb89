"""A folder that was trained under earlier numerics opens, relaunches, and grows beside itself."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from launches import ALIKE, FIGURE, launches
from logs import BRIEF, COLUMNS, click_log
from sklearn.metrics import roc_auc_score

import sdsp
from sdsp.ledger.migrations import FORMER_DEFAULTS
from sdsp.plans.outdated import _former_data
from sdsp.spec.loading import load_spec

RELEASED = Path(__file__).parent / "released"
PRINTED = json.loads((RELEASED / "printed.json").read_bytes())


@pytest.fixture
def folder(tmp_path):
    yield (copy := shutil.copytree(RELEASED, tmp_path / "copy"))
    for path in filter(Path.is_file, RELEASED.rglob("*")):
        assert (copy / path.relative_to(RELEASED)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", PRINTED)
def test_the_same_launch_trains_nothing_and_answers_as_it_did(folder, name, caplog):
    now, then = launches(sdsp, folder)[name]().to_dict(), PRINTED[name]
    assert (now["trained_now"], now["trials"]) == (0, then["trials"])
    assert (now.get("plan"), now.get("recommended")) == (then.get("plan"), then.get("recommended"))
    if "test" in then:
        assert then["test"].items() <= now["best"]["test"].items()
    assert "nothing is trained" in caplog.text


def test_an_oracle_keeps_the_models_that_it_recommended_and_they_score(folder):
    result = sdsp.status(folder, plan="oracle-data")
    assert len(result.recommendation.groups) == 2
    rows = sdsp.read(ALIKE).query("split == 'test' and domain == 'a'")
    scores = sdsp.load(folder, plan="oracle-data").score(rows)
    assert roc_auc_score(rows.label, scores) == pytest.approx(result.recommended.auc["a"], abs=1e-4)


def test_a_stored_figure_is_returned_though_its_files_would_now_be_refused(folder):
    log, files = click_log(600), {"path": "train.csv", "validation": "val.csv", "test": "test.csv"}
    for name, rows in zip(files.values(), (log[:400], log[300:500], log[500:]), strict=True):
        rows.to_csv(folder / name, index=False)
    spec = COLUMNS | BRIEF | {f"data.{key}": str(folder / name) for key, name in files.items()}
    spec |= {"data.split": "files"} | FORMER_DEFAULTS
    keys, out = FIGURE | {"model.backbone": "mmoe"}, folder / "figure"

    def launch(more):
        return sdsp.reproduce("table2", keys | more, spec=spec, out=out, progress=False)

    with pytest.raises(sdsp.InputError, match="The files overlap"):
        launch({})
    then = {"data.allow_copies": True, "data.multi_valued": {"tags": {"latest": "first"}}}
    stored = launch(then).exhibits["table2"]
    stored.ledger.write_plan(replace(stored.plan, numerics=1))
    again = launch({})
    assert (list(again.exhibits), again.trained_now) == (["table2"], 0)


def test_its_results_gain_the_auc_within_domains(folder):
    result = sdsp.status(folder, plan="sweep")
    by_rows = (result.domains.test_auc * result.domains.test_rows).sum()
    found = result.to_dict()["best"]["test"]["auc_within_domains"]
    assert found == pytest.approx(by_rows / result.domains.test_rows.sum())


def test_it_has_no_baselines_and_a_relaunch_adds_none(folder):
    result = launches(sdsp, folder)["sweep"]()
    assert result.baselines.empty and result.to_dict()["baselines"] == {}
    assert not list(folder.rglob("baselines.json"))


def test_further_trials_go_to_a_new_plan_that_begins_at_the_winner(folder, caplog):
    more = {"search.trials": 5, "search.finalists": 0, "search.baselines": False}
    before = sdsp.status(folder, plan="sweep")
    result = sdsp.sweep(ALIKE, more, out=folder, progress=False)
    assert (result.plan.name, result.trained_now) == ("sweep-v2", 2)
    assert "goes to the new plan 'sweep-v2'" in caplog.text
    first, second = (trial.proposal.params for trial in result.records)
    assert first == before.winner.trial.proposal.params
    assert second not in [trial.proposal.params for trial in before.records]
    assert sdsp.sweep(ALIKE, more, out=folder, progress=False).trained_now == 0


@pytest.mark.slow
def test_more_seeds_or_other_settings_never_mix_with_the_stored_trials(folder):
    quiet = {"out": folder, "progress": False}
    oracle = sdsp.oracle(ALIKE, {"oracle.subsets": "leave_one_out"}, **quiet)
    assert (oracle.plan.name, oracle.trained_now) == ("oracle-data-v2", 7 + 1)
    keys = FIGURE | {"reproduce.seeds": 2, "model.backbone": "mmoe"}
    assert list(sdsp.reproduce("table3", keys, spec=ALIKE, **quiet).exhibits) == ["table3-v2"]
    # With the first seed, the new oracle's shared model would serve.
    other = {"training.objective": "auc_within_domains", "training.seed": 9}
    assert sdsp.train(ALIKE, other, **quiet).trained_now == 1


@pytest.mark.slow
@pytest.mark.mlflow_in_process
def test_a_relaunch_shows_the_stored_plan_in_mlflow(tmp_path):
    from commands import mlflow_runs, store_of

    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    launches(sdsp, folder)["grid"]()
    _, parent, children = mlflow_runs(store_of(folder))
    assert parent.data.metrics["test_auc"] == pytest.approx(PRINTED["grid"]["test"]["auc"])
    assert len(children) == 2


def test_the_data_of_an_outdated_plan_is_read_as_it_was_then():
    log = click_log().assign(tags="0|" * 17 + "red")
    spec = load_spec(COLUMNS | {"data.path": log, "data.time": "ts"})
    assert _former_data(spec).fingerprint == "787890378586575d"  # as version 0.6.0 has it
