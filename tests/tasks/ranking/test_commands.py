"""Ranking through the commands: real Ray, real MLflow, and what earlier releases stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import invoke, invoke_json, mlflow_runs, store_of
from scripted_plans import oracle_here
from stand_ins import without_ray
from support import ODD_DOMAINS, blocks, write_spec
from tastes import BRIEF, ranking_spec, taste_log

import sdsp
from sdsp.tasks.ranking import scoring
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE

STORED = Path(__file__).parent / "formats/1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With one model, and the log that it was trained on."""
    folder = tmp_path_factory.mktemp("ranked")
    taste_log().to_csv(folder / "log.csv", index=False)
    spec = ranking_spec(str(folder / "log.csv")) | {"training.max_epochs": 6}
    sdsp.train(write_spec(folder, spec), out=folder, progress=False)
    return folder


def test_a_saved_model_ranks_as_its_trial_reported(folder):
    model, rows, reported = sdsp.load(folder), sdsp.read(folder / "spec.yaml"), sdsp.status(folder)
    test = rows[(rows.split == "test") & (rows.domain == "film")]
    tenth = model.top(test.user.unique(), "film").groupby("user").score.min()
    hits = model.score(test).to_numpy() > tenth[test.user].to_numpy()
    assert 0.1 < hits.mean() == pytest.approx(reported.domains.test_full_hr_at_10["film"])
    assert reported.gates.notna().to_numpy().tolist() == [[False, True], [True, False]]


def test_top_is_the_best_of_the_unseen_pairs(folder, monkeypatch):
    monkeypatch.setattr(scoring, "_ITEMS_AT_ONCE", 3)
    model, log = sdsp.load(folder), pd.read_csv(folder / "log.csv", dtype=str)
    books = log[log.domain == "book"]
    unseen = pd.DataFrame({"item": sorted({*books.item} - {*books.item[books.user == "u5"]})})
    unseen["score"] = model.score(unseen.assign(user="u5", domain="book"))
    best = sdsp.top(folder, "u5", "book", 4)
    assert list(best.item) == list(unseen.nlargest(4, "score").item)
    assert list(best["rank"]) == [1, 2, 3, 4]
    assert len(model.top("u5", "book", 10**9)) == len(unseen)


def test_predict_leaves_unknown_ids_without_a_score(folder, tmp_path):
    (pairs := tmp_path / "pairs.csv").write_text(
        "domain,user,item\nfilm,u1,5\nbook,nobody,5\nbook,u1,nothing\nbook,u1,5\n"
    )
    done = sdsp.predict(folder, pairs, out=tmp_path / "scores.csv")
    assert list(done.scores.score.isna()) == [False, True, True, False]
    assert list(done.noted.values()) == [1, 1]
    np.testing.assert_allclose(
        done.scores.score, sdsp.predict(folder, pd.read_csv(pairs)).scores.score
    )


def test_an_unknown_domain_gets_no_score_and_changes_no_other(folder):
    rows = pd.read_csv(folder / "log.csv", dtype=str).sample(8, random_state=0)
    rows.iloc[:2, rows.columns.get_loc("domain")] = ["game", None]
    done, model = sdsp.predict(folder, rows), sdsp.load(folder)
    assert list(done.scores.score.isna()) == [True] * 2 + [False] * 6
    assert (list(done.noted.values()), done.unknown_domains) == ([2], ["game", ""])
    alone = [model.score(rows.iloc[[row]]).item() for row in range(len(rows))]
    np.testing.assert_allclose(done.scores.score, alone, atol=1e-5)
    assert len(sdsp.predict(folder, rows[["domain", "user"]], top=1).scores) == 6


def test_predict_writes_the_top_of_each_row_in_order(folder, tmp_path):
    users = pd.DataFrame(
        {"user": ["u9", "nobody", "u2", "u9"], "domain": ["film", "film", "book", "book"]}
    )
    users.to_csv(tmp_path / "users.csv", index=False)
    model = sdsp.load(folder)
    expected = pd.concat(model.top(*row, 3) for row in users.drop(1).itertuples(index=False))
    for given in (users, tmp_path / "users.csv"):
        found = sdsp.predict(folder, given, out=tmp_path / "top.csv", top=3).scores
        assert found[["user", "domain", "item"]].to_numpy().tolist() == (
            expected[["user", "domain", "item"]].to_numpy().tolist()
        )


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (("x", "book"), "knows no user 'x'"),
        (("u1", "boook"), "Unknown domain"),
        (("u1", "book", 0), "from 1"),
    ],
)
def test_top_names_what_is_wrong(folder, asked, said):
    with pytest.raises(sdsp.InputError, match=said):
        sdsp.top(folder, *asked)


def test_a_damaged_model_says_so(folder, tmp_path):
    copy = shutil.copytree(sdsp.status(folder).model_folder, tmp_path / "model")
    (copy / CATALOGUE_FILE).write_bytes(b"cut short")
    with pytest.raises(sdsp.InputError, match="Cannot open"):
        sdsp.load(copy)
    (copy / CATALOGUE_FILE).unlink()
    with pytest.raises(sdsp.InputError, match=CATALOGUE_FILE):
        sdsp.load(copy)


@pytest.mark.slow
def test_an_export_scores_in_mlflow(folder, tmp_path):
    import mlflow.pyfunc

    exported, rows = sdsp.export(folder, out=tmp_path), pd.read_csv(folder / "log.csv", dtype=str)
    assert exported.onnx is None
    served = mlflow.pyfunc.load_model(str(exported.mlflow)).predict(rows)
    np.testing.assert_array_equal(served, sdsp.load(folder).score(rows))


@pytest.mark.slow
def test_an_oracle_measures_ndcg_and_shows_the_gates(tmp_path):
    log = taste_log(users=60, rows=dict.fromkeys(ODD_DOMAINS, 10))
    result = oracle_here(
        tmp_path, ranking_spec(log) | {"oracle.seeds": 2, "training.max_epochs": 1}
    )
    one, other, third = result.plan.data.domains
    means = result.subsets.set_index(
        ["domain", result.subsets.learns_from.map(tuple)]
    ).test_ndcg_at_10
    gain = means[one, (one, other, third)] - means[one, (one, third)]
    assert (
        result.transfer_low.loc[one, other] < result.transfer.loc[one, other] == pytest.approx(gain)
    )
    assert 0 < result.gates.loc[one, other] < 1
    assert "gate" in set(result.agreement.ranked_by)
    page = sdsp.report(tmp_path).path.read_text("utf-8")
    assert "mean gate from:" in page
    assert "AUC" not in page.split("base64,")[0] + " ".join(result.findings + result.notes)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.slow
@pytest.mark.ray
@pytest.mark.mlflow_in_process
def test_a_sweep_and_its_oracle_reach_mlflow(folder, tmp_path):
    spec, out = folder / "spec.yaml", tmp_path / "sweep"
    space = ["search.space.model.aspects=[1,2,3]", "search.space.model.alignment_weight=[0,0.001]"]
    brief = ["training.max_epochs=2", "search.trials=3", "search.finalists=0"]
    best = invoke_json("sweep", spec, *space, *brief, "resources.slots=1", "--out", out)["best"]
    _, parent, children = mlflow_runs(store_of(out))
    assert parent.data.metrics["test_hr_at_10"] == best["test"]["hr_at_10"]
    assert parent.data.metrics["test_ndcg_at_10"] == best["test"]["ndcg_at_10"]
    assert all(0 < child.data.metrics["gate/book/film"] < 1 for child in children)
    listed = invoke_json("top", out, "u1", "u2", "--domain", "film", "-k", 2)["items"]
    assert [(own["user"], own["rank"]) for own in listed] == [
        ("u1", 1),
        ("u1", 2),
        ("u2", 1),
        ("u2", 2),
    ]

    with without_ray():
        done = invoke(
            "oracle", spec, "oracle.seeds=2", "--winner-of", out, "--out", tmp_path / "oracle"
        )
    assert "mean gate from:" in done.stdout, done.stderr
    assert "AUC" not in done.stdout + done.stderr
    _, parent, _ = mlflow_runs(store_of(tmp_path / "oracle"))
    assert {"gate/film/book", "transfer/film/book"} <= parent.data.metrics.keys()


@pytest.mark.slow
def test_reproduce_makes_both_tables_and_the_figure(folder, tmp_path):
    brief = {
        "reproduce.seeds": 2,
        "training.max_epochs": 1,
        "reproduce.vary": {"model.aspects": [1, 2]},
    }
    done = sdsp.reproduce("msdcr", brief, spec=folder / "spec.yaml", out=tmp_path, progress=False)
    assert {"msdcr-comparison.tex", "msdcr-ablation.md", "msdcr-sizes.png"} <= done.files.keys()
    comparison = done.exhibits["msdcr-comparison"]
    assert set(comparison.trials.model.value_counts()) == {3}  # two rates, and a second seed
    film = comparison.numbers.query("domain == 'film'").set_index("model")
    assert pytest.approx(film.test_ndcg_at_10.MSDCR - film.test_ndcg_at_10.NCF) == film.lead.NCF
    assert len(done.claims) == 3 + 5
    assert done.trained_now == 3 * (4 + 5) + 2
    json.dumps(done.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("name", "spec"), [("msdcr", "demo"), ("table2", "msdcr-douban")])
def test_an_exhibit_refuses_the_other_task(tmp_path, name, spec):
    with pytest.raises(sdsp.InputError, match=r"is for data\.task"):
        sdsp.reproduce(name, spec=spec, out=tmp_path)


@pytest.mark.slow
def test_a_routed_domain_scores_as_its_own_training_does(folder, tmp_path):
    def film_scores(changes):
        brief = {"training.max_epochs": 1} | changes
        sdsp.train(folder / "spec.yaml", brief, out=tmp_path, progress=False)
        return sdsp.top(tmp_path, ["u1", "u2"], "film")

    routed = film_scores({"selection.method": "routed", "selection.routes": {"film": []}})
    pd.testing.assert_frame_equal(routed, film_scores({"training.domains": ["film"]}))
    assert not routed.equals(film_scores({}))


def test_a_side_table_can_give_the_domain_and_attributes(tmp_path):
    log = taste_log(users=20).assign(item=lambda log: log.domain + log.item.astype(str))
    items = log[["item", "domain"]].drop_duplicates()
    items.assign(brand=items.item.str[-1]).to_csv(tmp_path / "items.csv", index=False)
    log.drop(columns="domain").to_csv(tmp_path / "log.csv", index=False)
    joins = [{"path": "items.csv", "key": "item"}]
    spec = ranking_spec(tmp_path / "log.csv", joins=joins, categorical=["brand"])
    sdsp.train(spec, out=tmp_path, progress=False)
    best = sdsp.top(tmp_path, "u1", "film")
    np.testing.assert_allclose(
        sdsp.load(tmp_path).score(best[["user", "item"]]), best.score, atol=1e-5
    )


def test_init_points_to_the_docs_whose_spec_trains(tmp_path):
    log = taste_log(users=20).set_axis(["shop", "user_id", "item_id"], axis=1)
    log.assign(brand=log.item_id % 5, tags="a|b").to_csv(tmp_path / "events.csv", index=False)
    with pytest.raises(sdsp.InputError, match=r"docs/ranking\.md"):
        sdsp.init(log, "data.task=ranking", domain="shop", label="x", out=tmp_path / "spec.yaml")
    (tmp_path / "spec.yaml").write_text(*blocks("docs/ranking.md", "yaml"))
    result = sdsp.train(tmp_path / "spec.yaml", BRIEF, out=tmp_path, progress=False)
    assert result.domains.test_hr_at_10.notna().all()


def test_a_stored_oracle_and_its_model_open_as_they_were(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    expected = json.loads((copy / "expected.json").read_text())
    np.testing.assert_allclose(
        sdsp.status(copy).transfer_high, np.array(expected["transfer_high"], float)
    )
    best = sdsp.top(copy, "u1", "book", 3)
    assert list(best.item) == expected["items"]
    np.testing.assert_allclose(best.score, expected["scores"], atol=1e-5)
