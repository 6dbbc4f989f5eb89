"""Domains, splits, features and side tables of a user's own log."""

import json

import numpy as np
import pandas as pd
import pytest
from logs import BRIEF, COLUMNS, click_log, dataset
from support import needs

import sdsp
from sdsp.data.splits import assigner
from sdsp.errors import InputError
from sdsp.features import vocabulary
from sdsp.features.feature import NO_ID

LOG = click_log()


def rows_of(log, **changes):
    return sdsp.read(COLUMNS, {"data.path": log} | {f"data.{k}": v for k, v in changes.items()})


def test_every_row_is_trained_on_or_counted(caplog):
    log = LOG.astype({"click": float})
    log.loc[:4, "click"], log.loc[3:9, "tab"], log.loc[20:21, "ts"] = np.nan, None, pd.NaT
    data = dataset(log, split="time", time="ts", rare_rows=200, rare="drop")
    carts = int((log.dropna(subset=["click", "ts"]).tab == "cart").sum())
    reasons = {"with no click": 3, "with no tab": 7, "with no ts": 2, "of rare domains": carts}
    assert data.dropped == reasons
    assert sum(map(sum, data.summary.rows.values())) == len(log) - sum(reasons.values())
    assert "Left out 3 rows with no click." in caplog.text


def test_domains_are_grouped_and_rare_ones_merged():
    log = LOG.assign(tab=LOG.item_id)
    data = dataset(log, groups={"teens": ["1?"], "low": [0, 1, 10]}, rare_rows=100)
    assert data.encoder.domains == ["teens", "low", "other"]
    wanted = np.select([log.tab.isin([0, 1, 10]), log.tab > 10], [1, 0], 2)
    assert data.encoder.encode(log)[0].counts.tolist() == [*np.bincount(wanted), 0]
    assert data.encoder.encode(log.assign(tab=77))[0].counts.tolist() == [0, 0, 0, len(log)]


def test_a_padded_code_in_a_spec_stays_text(tmp_path):
    LOG.assign(tab=LOG.tab.map({"home": "01", "search": "1", "cart": "02"})).to_csv(
        tmp_path / "a.csv"
    )
    rows = sdsp.read(COLUMNS, [f"data.path={tmp_path}/a.csv", "data.groups={feed: [01, 02]}"])
    assert rows.groupby("tab").domain.first().to_dict() == {"01": "feed", "02": "feed", "1": "1"}


def test_a_split_by_time_never_trains_on_the_future():
    rows = rows_of(LOG.sample(frac=1, random_state=1), split="time", time="ts")
    spans = rows.groupby("split").ts.agg(["min", "max", "size"])
    assert (
        spans["max"].train < spans["min"].validation <= spans["max"].validation < spans["min"].test
    )
    assert spans["size"].tolist() == [1200, 150, 150]


def test_a_domain_that_comes_late_still_gets_a_training_row():
    data = dataset(
        LOG.assign(tab=np.where(LOG.index < 1490, LOG.tab, "new")), split="time", time="ts"
    )
    assert data.summary.rows["train"][data.encoder.domains.index("new")] == 1


@pytest.mark.parametrize("file", ["val", "test"])
def test_a_domain_of_held_out_files_trains_beside_tiny_and_one_sided_ones(tmp_path, file):
    log = LOG.assign(tab=LOG.tab.mask(LOG.index < 3, "tiny"))
    log.loc[log.tab == "cart", "click"] = 0
    for name, rows in {"train": log[:1000], "val": log[1000:1250], "test": log[1250:]}.items():
        rows = rows.assign(tab=rows.tab.mask((name == file) & (rows.index % 4 == 0), "new"))
        rows.to_csv(tmp_path / f"{name}.csv")
    files = {"split": "files", "validation": "val.csv", "test": "test.csv"}
    data = dataset(tmp_path / "train.csv", **files)
    assert data.summary.rows["train"][data.encoder.domains.index("new")] == 1
    keys = {
        f"data.{key}": value for key, value in (files | {"path": tmp_path / "train.csv"}).items()
    }
    sdsp.train(COLUMNS | BRIEF, keys, out=tmp_path / "out", progress=False)
    scores = sdsp.load(tmp_path / "out").score(LOG.assign(tab="new"))
    assert scores.mean() == pytest.approx(LOG.click.mean(), abs=0.15)


def test_users_are_split_and_sampled_whole():
    log = click_log(6000).assign(user_id=np.arange(6000) % 600)
    half = rows_of(log, split="user", sample=0.5)
    assert (half.groupby("user_id").split.agg(["nunique", "size"]) == [1, 10]).all(axis=None)
    assert 250 < half.user_id.nunique() < 350
    assert (half.split == "train").mean() == pytest.approx(0.8, abs=0.07)
    assert set(rows_of(log, sample=0.2).user_id) < set(half.user_id)
    assert set(rows_of(log, sample=0.5, split_seed=2).user_id) != set(half.user_id)


def test_features_are_fitted_on_training_rows_alone(tmp_path):
    LOG[:1000].assign(city=["Rare", *LOG.city[1:1000]]).to_csv(tmp_path / "train.csv")
    for name, rows in (("val", LOG[1000:1250]), ("test", LOG[1250:])):
        rows.assign(city="Rome", price=1e9, tags="new|odd").to_csv(tmp_path / f"{name}.csv")
    data = dataset(
        tmp_path / "*.csv", split="files", validation="val.csv", test="test.csv", min_count=2
    )
    assert [len(split.labels) for split in data.splits.values()] == [1000, 250, 250]
    assert data.encoder.schema.vocabularies["city"] == ["Köln", "NA", "Paris"]
    assert data.encoder.schema.vocabularies["tags"] == ["blue", "new", "old", "red"]
    test, train = data.splits["test"].rows, data.splits["train"].rows
    assert (test.ids[:, 2:] == [0, 2, 0, NO_ID]).all()
    assert (test.numbers == [1, 0]).all()
    ranks, gaps = train.numbers.T
    assert gaps.sum() == LOG.price[:1000].isna().sum()
    assert np.quantile(ranks[gaps == 0], [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.02)


def test_a_side_table_gives_what_a_merge_would_and_stays_with_the_model(tmp_path):
    users = pd.DataFrame({"id": sorted(set(LOG.user_id))[1:]}).assign(age=lambda t: t.index * 1.5)
    merged = LOG.merge(users, "left", left_on="user_id", right_on="id")
    LOG.to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    users.to_csv(tmp_path / "users.csv", sep=";", decimal=",")
    options = {"separator": ";", "decimal": ",", "numeric": ["age"]}
    options["joins"] = [{"path": "users.csv", "key": "user_id", "side_key": "id"}]
    joined, plain = dataset(tmp_path / "log.csv", **options), dataset(merged, numeric=["age"])
    assert np.array_equal(joined.splits["train"].rows.numbers, plain.splits["train"].rows.numbers)
    assert list(joined.noted.values()) == [merged.age.isna().sum()]
    assert np.array_equal(
        joined.encoder.encode(LOG)[0].numbers, plain.encoder.encode(merged)[0].numbers
    )
    pd.concat([users, users[:1]]).to_csv(tmp_path / "users.csv", sep=";", decimal=",")
    with pytest.raises(InputError, match="lists the id '00001' twice"):
        dataset(tmp_path / "log.csv", **options)


@pytest.mark.parametrize(
    ("log", "changes", "message"),
    [
        (LOG, {"numeric": ["Click"]}, "Click is listed twice"),
        (LOG, {"numeric": ["prize"]}, "missing: prize.*Did you mean price"),
        (LOG, {"split": "time"}, "needs the column data.time"),
        (LOG.assign(ts="01/02/2024"), {"split": "time", "time": "ts"}, "data.time_format"),
        (LOG, {"domain": "price"}, "2 to 256 domains, and has over 256"),
        (LOG.replace("cart", "Home"), {}, "differ only in case"),
        (LOG.assign(item_id=(LOG.item_id + 10**18).astype(float)), {}, "rounded as a float"),
        (LOG.assign(click=1), {}, "nothing to learn"),
    ],
    ids=range(8),
)
def test_a_spec_that_does_not_fit_its_log_is_refused(log, changes, message):
    with pytest.raises(InputError, match=message):
        dataset(log, **changes)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (assigner, "MAX_ROWS", "over 70 rows"),
        (vocabulary, "MAX_IDS", "most of them in user_id"),
    ],
)
def test_past_a_limit_it_is_refused(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 70)
    with pytest.raises(InputError, match=message):
        dataset(click_log(seed=9))


def test_a_trial_too_large_for_the_machine_is_refused_before_ray(tmp_path, monkeypatch):
    import psutil

    small = psutil.virtual_memory()._replace(total=2**28)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small)
    with pytest.raises(InputError, match="A trial of mmoe needs about"):
        sdsp.sweep(COLUMNS, {"data.path": LOG}, out=tmp_path, progress=False)


def test_with_one_class_to_validate_it_stops_on_log_loss_and_reports_null(tmp_path, capsys):
    log = LOG.assign(click=LOG.click.where(~LOG.index.isin(range(1200, 1350)), 0))
    by_time = {"data.path": log, "data.split": "time", "data.time": "ts"}
    result = sdsp.train(COLUMNS | BRIEF, by_time, out=tmp_path)
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["validation"]["auc"] is None
    assert printed["validation"]["logloss"] <= result.history.validation_logloss.min()
    assert result.trials.validation_auc.isna().all()
    assert "validation minus log loss" in capsys.readouterr().err


def test_grouped_auc_can_be_the_objective(tmp_path):
    changes = {"training.objective": "gauc", "training.validation_interval": 0.2}
    changes |= {"data.path": click_log(4000), "training.checkpoint": "overall"}
    result = sdsp.train(COLUMNS | BRIEF, changes, out=tmp_path, progress=False)
    best = result.history.iloc[result.history.validation_gauc.idxmax()]
    assert result.trials[["objective", "validation_auc_within_domains"]].iloc[
        0
    ].tolist() == pytest.approx([best.validation_gauc, best.validation_auc_within_domains])
    assert best.validation_gauc != best.validation_auc


def write_amazon(folder):
    for name, rows in zip(["Beauty", "Toys"], (LOG[:700], LOG[700:]), strict=True):
        reviews = pd.DataFrame(
            {"reviewerID": rows.user_id, "asin": rows.item_id, "overall": 3.0 + rows.click}
        )
        reviews.to_json(folder / f"reviews_{name}_5.json.gz", orient="records", lines=True)


def write_douban_reviews(folder):
    for name, rows in zip(["book", "music"], (LOG[:700], LOG[700:]), strict=True):
        reviews = {"user_id": rows.user_id, f"{name}_id": rows.item_id, "rating": 3 + rows.click}
        pd.DataFrame(reviews).to_csv(folder / f"{name}reviews_cleaned.txt", sep="\t", index=False)
    users = {"user_id": "nick", "UID": sorted(set(LOG.user_id)), "living_place": "北京"}
    days = pd.date_range("2008-01-01", periods=60)
    pd.DataFrame(users | {"join_time": days}).to_csv(folder / "users_cleaned.txt", sep="\t")


@pytest.mark.parametrize(
    ("preset", "write", "domains", "sizes"),
    [
        ("amazon", write_amazon, ["beauty", "reviews_Toys_5"], [61, 21]),
        ("douban-reviews", write_douban_reviews, ["book", "music"], [61, 41, 2, 3]),
    ],
)
def test_a_preset_reads_its_publishers_layout(tmp_path, preset, write, domains, sizes):
    write(tmp_path)
    result = sdsp.train(
        preset, BRIEF | {"data.path": tmp_path}, out=tmp_path / "out", progress=False
    )
    model = sdsp.load(tmp_path / "out")
    assert (model.domains, model.encoder.schema.table_sizes) == (domains, sizes)
    assert result.trials.test_auc.item() > 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "folder", "rows", "domains"),
    [
        ("douban", "douban", 165_750, 2),
        ("kuairand", "kuairand-pure", 228_329, 7),
        ("xmarket", "xmarket", 134_845, 7),
    ],
)
def test_a_preset_reads_the_real_files(movielens, tmp_path, preset, folder, rows, domains):
    path = movielens.parent / folder
    needs(f"{folder} beside ml-1m.zip", path.exists())
    brief = {"data.path": path, "training.max_epochs": 2, "training.learning_rate": 0.01}
    printed = sdsp.train(preset, brief, out=tmp_path, progress=False).to_dict()
    assert (sum(printed["rows"].values()), len(printed["domains"])) == (rows, domains)
    assert printed["test"]["auc"] > 0.6
