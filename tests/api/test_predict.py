import shutil
from pathlib import Path

import pandas as pd
import pytest
from logs import BRIEF, COLUMNS, click_log
from sklearn.metrics import log_loss, roc_auc_score
from support import ORACLE, oracle_here, run_json

import sdsp
from sdsp.data import reading

LOG = click_log()
NEW = click_log(300, seed=1).drop(columns="click")


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return folder, sdsp.train(COLUMNS | BRIEF, {"data.path": LOG}, out=folder, progress=False)


def test_scores_are_those_of_training(trained):
    rows = sdsp.read(COLUMNS, {"data.path": LOG}).query("split == 'test'")
    scores, test = sdsp.predict(trained[0], rows).scores.score, trained[1].to_dict()["test"]
    assert log_loss(rows.label, scores) == pytest.approx(test["logloss"], abs=1e-6)
    assert roc_auc_score(rows.label, scores) == pytest.approx(test["auc"], abs=1e-4)
    assert test["auc"] > 0.7


@pytest.mark.parametrize("out", ["scores.csv", "scores.csv.gz", "scores.parquet"])
def test_a_files_rows_come_back_in_order_and_unchanged(trained, tmp_path, monkeypatch, out):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 40)
    new = NEW.assign(note=['say "hi",\nthere', *[""] * 299], city=["Oslo", *NEW.city[1:]])
    new.to_csv(tmp_path / "new.csv", index=False)
    done = sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / out)
    assert done.scores.drop(columns="score").equals(as_text(tmp_path / "new.csv"))
    assert done.scores.score.tolist() == pytest.approx(sdsp.load(trained[0]).score(new), abs=1e-6)
    assert (done.rows, done.noted) == (300, {"with a new or rare city": 1})


@pytest.mark.parametrize(
    ("new", "out", "message"),
    [
        (NEW.assign(tab=[*NEW.tab[1:], "shop"]), "old.csv", "row 300: Unknown domain 'shop'"),
        (NEW.drop(columns=["price", "city"]), "old.csv", "missing: city, price"),
        (NEW.assign(score=1), "old.csv", "column score already"),
        (NEW, "new.csv", "among the files to score"),
        (NEW, "scores.xlsx", "must end in"),
    ],
    ids=range(5),
)
def test_a_refusal_leaves_every_file_as_it_was(trained, tmp_path, new, out, message):
    new.to_csv(tmp_path / "new.csv")
    (tmp_path / "old.csv").write_text("earlier scores")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(sdsp.InputError, match=message):
        sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_header_alone_gives_a_header(trained, tmp_path):
    NEW[:0].to_csv(tmp_path / "new.csv", index=False)
    assert sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / "s.csv").rows == 0
    assert list(as_text(tmp_path / "s.csv")) == [*NEW, "score"]


@pytest.mark.parametrize(("kind", "method"), [("data", "none"), ("mask", "sdsp")])
def test_an_oracle_scores_with_the_shared_model_or_after_masks_the_learned(tmp_path, kind, method):
    spec = (
        ORACLE
        | {"oracle.kind": kind, "oracle.max_models": 1}
        | {"oracle.seeds": 1, "training.max_epochs": 2}
    )
    trials = oracle_here(tmp_path, spec).records
    first = next(t for t in trials if t.proposal.config["selection.method"] == method)
    rows = sdsp.read(spec).query("split == 'test'")
    loss = log_loss(rows.label, sdsp.predict(tmp_path, rows).scores.score)
    assert loss == pytest.approx(first.record.outcome.test.overall["logloss"], abs=1e-6)
    shutil.rmtree(sdsp.load(tmp_path).folder)
    assert oracle_here(tmp_path, spec).trained_now == 1


@pytest.mark.parametrize(
    "example", list(Path(__file__).parent.glob("models/*")), ids=lambda p: p.name
)
def test_a_model_of_each_released_format_scores_as_it_did(example):
    rows = as_text(example / "scores.csv")
    scores = sdsp.predict(example, rows.drop(columns="score")).scores.score
    assert scores.tolist() == pytest.approx(rows.score.astype(float), abs=1e-5)


@pytest.mark.slow
def test_three_commands_lead_from_a_european_file_to_scores(tmp_path):
    for name, rows in {"clicks": LOG, "new": NEW}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
    columns = ["--domain", "Tab", "--label", "click", "data.separator=;", "data.decimal=,"]
    run_json("init", "clicks.csv", *columns, "--out", "clicks.yaml", cwd=tmp_path)
    swept = run_json(
        "sweep",
        "clicks.yaml",
        "search.trials=2",
        "search.prune=false",
        "--out",
        "run",
        cwd=tmp_path,
    )
    assert [len(own["seeds"]) for own in swept["finalists"]] == [3, 3]
    assert min(swept["best"]["test"][metric] for metric in ("auc", "gauc")) > 0.6
    run_json("predict", "run", "new.csv", "--out", "scores.csv", cwd=tmp_path)
    exported = run_json("export", "run", cwd=tmp_path)
    scores = sdsp.load(exported["model"]).score(NEW)
    assert pd.read_csv(tmp_path / "scores.csv").score.tolist() == pytest.approx(scores, abs=1e-6)
