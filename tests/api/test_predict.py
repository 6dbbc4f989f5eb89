import os
import shutil
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from commands import invoke_json, run
from logs import BRIEF, COLUMNS, click_log
from scipy.special import logit
from scripted_plans import oracle_here
from sklearn.metrics import log_loss, roc_auc_score
from support import ORACLE

import sdsp
from sdsp.cli.commands import app
from sdsp.data.encoder import UNKNOWN_DOMAIN
from sdsp.data.files import delimited, reading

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
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 2000)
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
        (NEW.assign(tab=NEW.tab.str.upper()), "old.csv", "300 of 300 .* knows 'cart', 'home'"),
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


def test_rows_of_an_unknown_domain_get_the_fallback_and_are_counted(trained, tmp_path, capsys):
    new = NEW.assign(tab=["live", None, "live", *NEW.tab[3:]])
    new.to_csv(tmp_path / "new.csv", index=False)
    done = sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / "scores.csv")
    printed, model = done.to_dict(), sdsp.load(trained[0])
    assert (printed["noted"], printed["unknown_domains"]) == ({UNKNOWN_DOMAIN: 3}, ["live", ""])
    assert done.scores.score[3:].tolist() == pytest.approx(model.score(NEW)[3:], abs=1e-6)
    fallback = model.score(NEW.assign(tab="other"))
    assert done.scores.score[:3].tolist() == pytest.approx(fallback[:3], abs=1e-6)
    assert fallback.mean() == pytest.approx(LOG.click.mean(), abs=0.05)
    arguments = [trained[0], tmp_path / "new.csv", "--out", tmp_path / "scores.csv"]
    app(["predict", *map(str, arguments)], standalone_mode=False)
    said = capsys.readouterr().out
    assert f"3 {UNKNOWN_DOMAIN} got the shared fallback's score: 'live', ''." in said
    assert f"the plan {trained[1].plan.name!r}" in said


@pytest.mark.parametrize(
    ("unknown", "known", "is_refused"), [(99, 0, False), (150, 150, False), (51, 49, True)]
)
def test_mostly_unknown_domains_are_refused_in_the_input_as_a_whole(
    trained, tmp_path, monkeypatch, caplog, unknown, known, is_refused
):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 120 if known > 100 else 20)
    new = NEW[: unknown + known].assign(tab=[*map(str, range(unknown)), *["home"] * known])
    new.to_csv(tmp_path / "new.csv", index=False)
    for data in (new, tmp_path / "new.csv"):
        with pytest.raises(sdsp.InputError, match="It knows") if is_refused else nullcontext():
            done = sdsp.predict(trained[0], data, out=tmp_path / "scores.csv")
            assert done.unknown_domains == ["0", "1", "2", "3", "4"]
        assert len(list(tmp_path.iterdir())) == 2 - is_refused
    assert sdsp.load(trained[0]).score(new).notna().all()
    assert f"{unknown} of {len(new)} rows are {UNKNOWN_DOMAIN}: '0', '1'" in caplog.text


def test_only_a_files_name_is_refused_as_an_unknown_domain(trained, tmp_path):
    for name in ("logs", "parts/tab=live"):
        (tmp_path / name).mkdir(parents=True)
    for tab, rows in LOG.groupby("tab"):
        rows.drop(columns="tab").to_csv(tmp_path / f"logs/{tab}.csv")
    by_file = {"data.path": str(tmp_path / "logs"), "data.domain": "file"}
    sdsp.train(COLUMNS | BRIEF, by_file, out=(folder := tmp_path / "run"), progress=False)
    rows, out = NEW[:3].drop(columns="tab"), tmp_path / "scores.csv"
    rows.to_csv(new := tmp_path / "parts/tab=live/new.csv")
    with pytest.raises(sdsp.InputError, match=r"Unknown domain 'new'.*add a column `domain`"):
        sdsp.predict(folder, new, out=out)
    assert sdsp.predict(trained[0], new, out=out).unknown_domains == ["live"]
    rows.assign(domain=["cart", None, "live"]).to_csv(new := tmp_path / "home.csv")
    expected = sdsp.load(folder).score(rows.assign(domain=["cart", "home", "live"]))
    assert sdsp.predict(folder, new, out=out).scores.score.tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_the_command_names_a_domain_that_its_output_cannot_spell(trained, tmp_path):
    NEW[:2].assign(tab=["直播", "home"]).to_csv(new := tmp_path / "new.csv")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run("predict", trained[0], new, "--out", tmp_path / "scores.csv", env=narrow)
    assert done.returncode == 0 and r"'\u76f4\u64ad'" in done.stdout


def test_a_broken_line_is_named_and_not_the_mixed_types_before_it(trained, tmp_path):
    (tmp_path / "new.jsonl").write_text('{"item_id": 1}\n{"item_id": "a"}\n{"item_id": 2,}\n')
    with pytest.raises(sdsp.InputError, match=r"in the line .*: 2,}"):
        sdsp.predict(trained[0], tmp_path / "new.jsonl", out=tmp_path / "scores.csv")


def test_a_header_alone_gives_a_header(trained, tmp_path):
    NEW[:0].to_csv(tmp_path / "new.csv", index=False)
    assert sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / "s.csv").rows == 0
    assert list(as_text(tmp_path / "s.csv")) == [*NEW, "score"]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "method"), [("data", "none"), ("mask", "sdsp")])
def test_an_oracle_scores_with_the_shared_model_or_after_masks_the_learned(tmp_path, kind, method):
    spec = (
        ORACLE
        | {"oracle.kind": kind, "oracle.max_models": 1}
        | {"oracle.seeds": 1, "training.max_epochs": 2}
    )
    trials = oracle_here(tmp_path, spec).records
    (first,) = (t for t in trials if not t.proposal.config.fold)
    assert first.proposal.config["selection.method"] == method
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
@pytest.mark.parametrize(
    ("name", "lenders"), [("2", ["cart", "home", "search"]), ("4", ["home", "search"])]
)
def test_an_older_model_falls_back_on_domains_that_its_weights_met(name, lenders, tmp_path):
    folder = Path(__file__).parent / "models" / name
    rows = as_text(folder / "scores.csv").assign(city="new")  # it can be per domain
    logits = [logit(sdsp.load(folder).score(rows.assign(tab=tab))) for tab in lenders]
    for model in (folder, sdsp.export(folder, out=tmp_path).model):
        fallback = logit(sdsp.load(model).score(rows.assign(tab="live")))
        assert fallback.tolist() == pytest.approx(sum(logits) / len(logits), abs=1e-5)


@pytest.mark.slow
def test_three_commands_lead_from_a_european_file_to_scores(tmp_path):
    for name, rows in {"clicks": LOG, "new": NEW}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
    columns = ["--domain", "Tab", "--label", "click", "data.separator=;", "data.decimal=,"]
    invoke_json("init", "clicks.csv", *columns, "--out", "clicks.yaml", cwd=tmp_path)
    swept = invoke_json(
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
    invoke_json("predict", "run", "new.csv", "--out", "scores.csv", cwd=tmp_path)
    exported = invoke_json("export", "run", cwd=tmp_path)
    scores = sdsp.load(exported["model"]).score(NEW)
    assert pd.read_csv(tmp_path / "scores.csv").score.tolist() == pytest.approx(scores, abs=1e-6)
