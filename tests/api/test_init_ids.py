"""Which ids `init` keeps, and which it takes for the user and the item."""

import numpy as np
import pandas as pd
import pytest
from commands import invoke_json
from logs import drafted

import sdsp
from sdsp.drafting import profile
from sdsp.spec.loading import load_spec


def news_log(showings=400, size=5):
    """Articles live for a few hours, so no held-out row has one of training's."""
    random, showing = np.random.default_rng(0), np.arange(showings).repeat(size)
    article = showing // 40 * 30 + random.integers(30, size=len(showing))
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2024-03-01") + pd.to_timedelta(showing, "min"),
            "user_id": random.integers(40, size=showings)[showing],
            "impression_id": showing,
            "batch": showing // 4,
            "article_id": random.integers(1000, 1900, size=showings)[showing] % 350,
            "article_id_b": article,
            "desk": article // 2,
            "campaign": showing // 40 * 30 + random.integers(30, size=len(showing)),
            "tab": random.choice(["a", "b"], showings)[showing],
            "click": random.integers(2, size=len(showing)),
        }
    )


LOG = news_log()


def init(folder, log, *overrides, **options):
    return sdsp.init(log, overrides, domain="tab", label="click", out=folder / "a.yaml", **options)


@pytest.fixture(params=["whole", "sampled"])
def either_profile(request, monkeypatch):
    if request.param == "sampled":  # one row in eight, and so never two of a showing
        monkeypatch.setattr(profile, "_MOST_SAMPLED_CELLS", 4000)


@pytest.mark.usefixtures("either_profile")
def test_ids_that_later_rows_lack_are_left_out_but_not_the_item_or_its_attributes(tmp_path):
    draft = drafted(tmp_path, LOG)
    left_out = draft.to_dict()["left_out"]
    assert {name for name, why in left_out.items() if "seldom repeat" in why} == {
        "impression_id",
        "batch",
    }
    assert draft.settings["model.cross_fields"] == ["user_id", "article_id_b"]
    assert {"desk", "campaign", "article_id"} <= {*draft.to_dict()["categorical"]}
    assert "The item is article_id_b." in " ".join(draft.notes)
    assert draft.settings["data.item"] == "article_id_b"


def test_an_id_whose_repeats_fall_between_the_sampled_rows_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_MOST_SAMPLED_CELLS", 4000)
    assert drafted(tmp_path, LOG.assign(query=LOG.index % 1001)).roles["query"].kind != "left out"


def test_in_a_random_split_the_name_tells_a_request(tmp_path):
    log = LOG.drop(columns="ts").assign(SessionID=LOG.batch, session=LOG.batch % 3)
    draft = drafted(tmp_path, log)
    assert {*draft.to_dict()["left_out"]} == {"impression_id", "SessionID"}
    assert draft.settings["model.cross_fields"] == ["user_id", "article_id_b"]


def test_a_listed_feature_stays(tmp_path):
    assert drafted(tmp_path, LOG, "data.categorical=[batch]").roles["batch"].note == "as given"


def test_an_item_with_no_telling_name_is_known_by_varying_within_a_showing(tmp_path):
    log = LOG.drop(columns="article_id").rename(columns={"article_id_b": "offer_code"})
    assert drafted(tmp_path, log).settings["model.cross_fields"] == ["user_id", "offer_code"]


def test_where_no_rows_share_a_showing_the_item_is_the_one_that_is_seldom_empty(tmp_path):
    log = LOG.drop(columns=["ts", "impression_id"])
    log = log.assign(article_id=log.article_id.where(log.index % 3 == 0).astype("Int64"))
    assert drafted(tmp_path, log).settings["model.cross_fields"] == ["user_id", "article_id_b"]


def test_scrolling_and_what_comes_next_are_outcomes(tmp_path):
    outcomes = dict.fromkeys(["scroll_percentage", "maxScrollDepth", "next_page"], LOG.index % 7)
    left_out = drafted(tmp_path, LOG.assign(**outcomes, nextel=LOG.index % 7)).to_dict()["left_out"]
    assert {name for name, why in left_out.items() if "afterwards" in why} == {*outcomes}


def test_a_named_user_and_item_are_crossed_categories_whatever_they_look_like(tmp_path):
    log = LOG.assign(size=LOG.index % 5 + 1, stamp_no=1_700_000_000 + LOG.index)
    spec = load_spec(init(tmp_path, log, user="size", item="Stamp No").path).given
    assert (spec["data.user"], spec["data.time"]) == ("size", "ts")
    assert spec["model.cross_fields"] == ["size", "stamp_no"]
    assert {"size", "stamp_no"} <= {*spec["data.categorical"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"user": "usr_id"}, "missing: usr_id.*Did you mean user_id"),
        ({"item": "articel_id"}, "missing: articel_id.*Did you mean article_id"),
        ({"item": "click"}, "both the label and the item"),
        ({"user": "desk", "item": "desk"}, "both the user and the item"),
    ],
)
def test_a_user_or_an_item_that_cannot_be_one_is_refused(tmp_path, options, message):
    with pytest.raises(sdsp.InputError, match=message):
        init(tmp_path, LOG, **options)


def test_a_split_column_is_mentioned_and_used_only_when_asked_for(tmp_path):
    log = LOG.assign(part=np.where(LOG.index < 1600, "train", "val"))
    draft = init(tmp_path, log)
    assert (draft.settings["data.split"], draft.roles["part"].kind) == ("time", "left out")
    assert "add --split-column part." in " ".join(draft.notes)
    draft = init(tmp_path, log, split_column="part", force=True)
    assert (draft.settings["data.split"], draft.settings["data.time"]) == ("column", "ts")
    assert "its latest rows by ts" in " ".join(draft.notes)
    assert "seldom repeat" in draft.roles["batch"].note
    assert (sdsp.read(draft.path).split == "test").tolist() == (log.part == "val").tolist()
    with pytest.raises(sdsp.InputError, match="cannot go with"):
        init(tmp_path, log, "data.split=time", split_column="part")


@pytest.mark.parametrize(("form", "time"), [("%Y-%m-%d %H:%M", "ts"), ("01/02/20%H", None)])
def test_held_out_files_get_a_time_if_it_can_be_read(tmp_path, form, time):
    log = LOG.assign(ts=(LOG.ts + pd.Timedelta("13h")).dt.strftime(form))
    files = {name: tmp_path / f"{name}.csv" for name in ("train", "validation", "test")}
    for file, rows in zip(files.values(), (log[:1600], log[1600:1800], log[1800:]), strict=True):
        rows.to_csv(file, index=False)
    draft = init(tmp_path, files.pop("train"), **files)
    assert (draft.settings["data.split"], draft.settings.get("data.time")) == ("files", time)
    assert ("data.time is not set" in " ".join(draft.notes)) == (not time)


def test_the_command_takes_the_three_columns(tmp_path):
    LOG.assign(part=np.where(LOG.index % 5, "train", "test")).to_parquet(tmp_path / "log.parquet")
    columns = ["--user", "batch", "--item", "desk", "--split-column", "part"]
    columns += ["--domain", "tab", "--label", "click"]
    printed = invoke_json("init", "log.parquet", *columns, "--out", "a.yaml", cwd=tmp_path)
    assert (printed["split"], printed["left_out"]["part"]) == ("column", "it gives the split")
    assert "later rows would not repeat" in printed["left_out"]["impression_id"]
    assert load_spec(tmp_path / "a.yaml").given["model.cross_fields"] == ["batch", "desk"]
