import numpy as np
import pandas as pd
import pytest
from logs import click_log
from logs import drafted as init

import sdsp
from sdsp.drafting import profile
from sdsp.plans.paper.spec import load_exhibits
from sdsp.spec.loading import load_spec

LOG = click_log()


def test_the_draft_finds_each_columns_role_and_loads(tmp_path):
    noise = np.random.default_rng(1).random(len(LOG))
    more = {
        "event": [f"e{row}" for row in LOG.index],
        "x1": LOG.click * 10 + noise,
        "x2": LOG.click * (noise < 0.2),
        "dwell_time": noise,
        "fans_count": LOG.item_id**3,
        "zip": LOG.item_id.map("{:04}".format),
        "null: #1\n": LOG.item_id % 3,
        "app": "ours",
    }
    draft = init(tmp_path, LOG.assign(**more))
    spec = load_spec(tmp_path / "a.yaml")
    assert spec.given["data.categorical"] == ["user_id", "item_id", "city", "zip", "null: #1"]
    assert spec.given["data.numeric"] == ["price", "fans_count"]
    assert spec.given["data.multi_valued"] == {"tags": "|"}
    assert [spec.given[f"data.{key}"] for key in ("split", "time", "user")] == [
        "time",
        "ts",
        "user_id",
    ]
    assert min(spec.space["model.experts"].choices) == 3
    assert spec.given["model.cross_fields"] == ["user_id", "item_id"]
    assert spec.given["training.averaging"] > 0 == spec.settings()["training.grading"]
    left_out = draft.to_dict()["left_out"]
    assert {name for name, why in left_out.items() if "leak" in why} == {"x1", "x2", "dwell_time"}
    assert "its own value" in left_out["event"]
    assert all(f"#   {name}: {why}" in draft.path.read_text() for name, why in left_out.items())
    assert draft.domains.positive_rate.to_dict() == LOG.groupby("tab").click.mean().to_dict()


def test_stars_get_a_threshold_and_other_ratings_ask_for_one(tmp_path):
    stars = LOG.assign(click=LOG.click * 3 + 1 + LOG.item_id % 2)
    assert "is above 3" in init(tmp_path, stars).path.read_text()
    assert load_spec(tmp_path / "a.yaml").given["training.grading"] > 0
    with pytest.raises(sdsp.InputError, match=r"data\.positive_above"):
        init(tmp_path, stars.assign(click=stars.click * 2))
    with pytest.raises(sdsp.InputError, match=r"data\.positive_above"):
        init(tmp_path, stars.assign(click=stars.click - 1))


def test_a_figure_on_a_drafted_spec_shows_the_papers_method(tmp_path):
    def trained(*overrides):
        (exhibit,) = load_exhibits("figure3", tmp_path / "a.yaml", overrides, quick=False)
        return next(iter(exhibit.models.values())).trial_config(["a", "b", "c"])

    init(tmp_path, LOG)
    assert not trained()["training.averaging"]
    assert not trained()["model.cross_fields"]
    assert trained()["selection.gate"] == "released"
    assert trained("training.averaging=0.5")["training.averaging"] == 0.5


def test_a_side_tables_date_does_not_split_and_its_keys_must_match(tmp_path):
    users = LOG.drop_duplicates("user_id")[["user_id", "ts"]].rename(columns={"user_id": "id"})
    log = LOG.drop(columns="ts").assign(band=pd.cut(LOG.price, 3), month=LOG.ts.dt.to_period("M"))
    options = {"domain": "tab", "label": "click", "out": tmp_path / "a.yaml"}
    options["joins"] = {tmp_path / "users.csv": "user_id=id"}
    users.to_csv(tmp_path / "users.csv", index=False)
    draft = sdsp.init(log, **options).to_dict()
    assert (draft["split"], "band" in draft["categorical"]) == ("random", True)
    users.astype({"id": int}).to_csv(tmp_path / "users.csv", index=False)
    with pytest.raises(sdsp.InputError, match="007 is not 7"):
        sdsp.init(log, **options)


def test_in_a_large_log_an_id_that_repeats_is_not_taken_for_unique(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_MOST_SAMPLED_CELLS", 5000)
    log = click_log(8000).assign(query=np.arange(8000) % 1999, event=np.arange(8000))
    roles = init(tmp_path, log).columns.role
    assert (roles["query"], roles.event) == ("categorical", "left out")


def test_what_is_counted_in_a_sample_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_MOST_SAMPLED_CELLS", 5000)
    notes = init(tmp_path, LOG).columns.note
    assert notes.user_id.startswith("at least")
    assert notes.price.endswith("in the sample")


def test_long_cells_of_a_side_table_are_not_spelled_out_in_every_row(tmp_path):
    users = pd.DataFrame({"user_id": [0, 1], "history": ["a|b" * 200_000, "b|c" * 200_000]})
    users.to_parquet(tmp_path / "users.parquet")
    log, joins = (
        click_log(4000).assign(user_id=np.arange(4000) % 2),
        {tmp_path / "users.parquet": "user_id"},
    )
    draft = sdsp.init(log, domain="tab", label="click", out=tmp_path / "a.yaml", joins=joins)
    assert draft.roles["history"].kind == "multi_valued"


def test_leaks_are_sought_within_each_domain(tmp_path):
    random, log = np.random.default_rng(1), click_log(6000)
    rates = log.tab.map({"home": 0.002, "search": 0.998, "cart": 0.5})
    click, noise = (random.random(6000) < rates).astype(int), random.integers(2, size=6000)
    log = log.assign(
        click=click, page=log.tab + "_page", in_cart=click.where(log.tab == "cart", noise)
    )
    notes = init(tmp_path, log).columns.note
    assert list(notes.index[notes.str.contains("leak")]) == ["in_cart"]


@pytest.mark.parametrize("tabs", [LOG.tab, LOG.index % 50], ids=["large", "small"])
def test_a_leak_is_found_whatever_its_direction_and_the_domains_size(tmp_path, tabs):
    opposite = tabs == "home"
    assert "leak" in init(tmp_path, LOG.assign(tab=tabs, x=LOG.click ^ opposite)).roles["x"].note


def test_copies_make_no_column_look_like_a_leak(tmp_path):
    draft = init(tmp_path, pd.concat([LOG.assign(query=LOG.index.map("q{}".format))] * 6))
    assert "leak" not in draft.roles["query"].note


VIEWS = (LOG.index * 7 + 500).map("{:,}".format)


@pytest.mark.parametrize(
    ("log", "message", "remedy", "most"),
    [
        (LOG.assign(price=VIEWS), "price holds '1,004'.*data.decimal", "data.decimal=.", 10993),
        (
            LOG.assign(views=VIEWS.str.replace(",", ".")),
            r"views holds '1\.004'.*data.decimal",
            "data.decimal=,",
            10993,
        ),
        (
            LOG.assign(price=LOG.price.astype(object).mask(LOG.index == 9, "free")),
            "price looks like numbers, but holds 'free'",
            "data.categorical=[price]",
            None,
        ),
    ],
    ids=["comma", "point", "words"],
)
def test_what_is_ambiguous_is_asked_about(tmp_path, log, message, remedy, most):
    with pytest.raises(sdsp.InputError, match=message):
        init(tmp_path, log)
    draft = init(tmp_path, log, remedy)
    assert len(sdsp.read(draft.path)) == len(LOG)
    assert not most or draft.columns.note.str.contains(f"to {most}").any()


def test_codes_that_are_mostly_numbers_are_categories(tmp_path):
    sizes = (LOG.item_id / 2 + 36).astype(object).mask(LOG.item_id == 0, "XL")
    diagnoses = LOG.index.map(lambda row: f"{'V' * (row % 97 == 0)}{row % 50 + 10}.{row % 7}")
    age = (LOG.index % 47 + 18).astype(str).where(LOG.index % 9 > 0, "65+")
    roles = init(tmp_path, LOG.assign(size=sizes, diag=diagnoses, age=age)).columns.role
    assert {roles["size"], roles["diag"], roles["age"]} == {"categorical"}


def test_the_draft_says_how_each_file_is_written(tmp_path):
    (tmp_path / "a.csv").write_text("March\n" + LOG.to_csv(sep=";", decimal=","), "utf-16")
    items = pd.DataFrame({"item_id": range(20), "weight_kg": np.arange(20) * 1.25})
    items.to_csv(tmp_path / "items.txt", sep="|", index=False)
    options = {"domain": "tab", "label": "click", "out": tmp_path / "a.yaml"}
    draft = sdsp.init(tmp_path / "a.csv", joins={tmp_path / "items.txt": "item_id"}, **options)
    spec = load_spec(draft.path).given
    found = [spec[f"data.{key}"] for key in ("separator", "decimal", "encoding", "skip_rows")]
    assert (found, spec["data.joins"][0].file.separator) == ([";", ",", "utf-16", 1], "|")
    assert draft.roles["weight_kg"].note == "0 to 23.75"


def test_an_edited_spec_is_not_replaced_unless_forced(tmp_path):
    options = {"domain": "tab", "label": "click", "out": tmp_path / "a.yaml"}
    path = sdsp.init(LOG, **options).path
    path.write_text(edited := f"{path.read_text()}# mine\n")
    with pytest.raises(sdsp.InputError, match="--force"):
        sdsp.init(LOG, **options)
    assert path.read_text() == edited
    assert len(sdsp.read(sdsp.init(LOG, **options, force=True).path)) == len(LOG)
