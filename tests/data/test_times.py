"""A dated log is split by time, however it spells its times."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from logs import click_log, dataset, drafted

import sdsp
from sdsp.columns.times import parse_times
from sdsp.errors import InputError

LOG = click_log().assign(ts=lambda log: log.ts + pd.to_timedelta(log.index // 3 % 50, "min"))
SECONDS = LOG.ts.astype("datetime64[s]").astype("int64")
SHUFFLED = np.random.default_rng(0).permutation(len(LOG))


def splits_of(log, folder, *overrides):
    return sdsp.read(drafted(folder, log.iloc[SHUFFLED], *overrides).path).split.tolist()


@pytest.fixture(scope="module")
def by_time(tmp_path_factory):
    splits = splits_of(LOG, tmp_path_factory.mktemp("dated"))
    assert LOG.ts.iloc[SHUFFLED].groupby(splits).max().idxmax() == "test"
    return splits


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15T13:05:07Z",
        "2024-03-15 14:05:07+01",
        "2024-03-15 13:05:07.000 UTC",
        "2024/03/15 13:05:07",
        "15/Mar/2024:15:05:07 +0200",
        "[15/Mar/2024:13:05:07 +0000]",
        "Fri, 15 Mar 2024 13:05:07 GMT",
        "Fri Mar 15 06:05:07 PDT 2024",
        "Fri Mar 15 2024 14:05:07 GMT+0100 (Central European Time)",
        "2024-03-15 14:05:07 +0100 CET",
        "2024-03-15T14:05:07+01:00[Europe/Paris]",
        "March 15, 2024 1:05:07 PM",
        "15-MAR-24 13:05:07",
        "15.03.2024, 13:05:07",
        "15-Mar-24 01.05.07.000000 PM",
        "2024-03-15_13-05-07",
        "15/3/24 1:05:07 pm",
        "2024年3月15日 13:05:07",
    ],
)
def test_a_moment_is_the_same_in_any_spelling(text):
    wanted = pd.Timestamp("2024-03-15 13:05:07", tz="UTC").timestamp()
    assert parse_times(pa.array([text]), "day_first").tolist() == [wanted]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("wann", SECONDS),
        ("x7", SECONDS * 1000),
        ("time", SECONDS.map("{:,}".format)),
        ("hour", LOG.ts.dt.strftime("%y%m%d%H")),
        ("date_key", LOG.ts.dt.strftime("%Y%m%d%H%M%S")),
        ("timestamp", SECONDS - SECONDS.min()),
        ("Date", (SECONDS / 86400 + 25569).round(6)),
        ("seen", LOG.ts.dt.strftime("%m/%d/%y %I:%M %p")),
        ("Datum", LOG.ts.dt.strftime("%d.%m.%Y %H:%M")),
        ("request", LOG.ts.dt.strftime("%d/%b/%Y:%H:%M:%S +0000")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_name_and_spelling_gives_the_same_split(tmp_path, by_time, name, times):
    signup = pd.Timestamp("2020-01-01") + pd.to_timedelta(LOG.user_id.astype(int), "D")
    log = LOG.drop(columns="ts").assign(**{name: times, "created": signup})
    assert splits_of(log, tmp_path) == by_time


@pytest.mark.parametrize("name", ["_loaded_at", "x"])
def test_a_finer_time_wins_only_if_it_agrees_with_the_date(tmp_path, name):
    log = LOG.drop(columns="ts").assign(event_date=LOG.ts.dt.date)
    loaded = pd.Timestamp("2024-04-01") + pd.to_timedelta(SHUFFLED, "s")
    assert drafted(tmp_path, log.assign(**{name: loaded})).settings["data.time"] == "event_date"
    assert drafted(tmp_path, log.assign(x=LOG.ts)).settings["data.time"] == "x"


def test_what_only_looks_like_a_time_does_not_split(tmp_path):
    log = LOG.drop(columns="ts").assign(
        created=pd.Timestamp("2020-01-01") + pd.to_timedelta(LOG.user_id.astype(int), "D"),
        version=LOG.item_id.map("1.{}.10".format),
        campaign=1_500_000_001 + LOG.item_id * 7,
    )
    draft = drafted(tmp_path, log)
    assert draft.settings["data.split"] == "random"
    assert {"version", "campaign"} <= {*draft.to_dict()["categorical"]}
    assert "no column was found that dates the rows" in draft.path.read_text()


@pytest.mark.parametrize("days", [2, 3, 4, 7])
def test_few_days_still_give_three_splits(tmp_path, days):
    log = LOG.drop(columns="ts").assign(year=2024, month=6, day=8 + LOG.index * days // len(LOG))
    log.to_parquet(tmp_path / "log", partition_cols=["year", "month", "day"])
    draft = sdsp.init(tmp_path / "log", domain="tab", label="click", out=tmp_path / "a.yaml")
    assert not {"day", "month"} & {*draft.to_dict()["categorical"], *draft.to_dict()["numeric"]}
    rows = sdsp.read(draft.path)
    seen = log.day.groupby(rows.split.to_numpy()).agg(["min", "max"])
    assert seen.loc["train", "max"] < seen.loc["validation", "min"]
    assert (seen.loc["validation", "max"] < seen.loc["test", "min"]) == (days > 2)


@pytest.mark.parametrize(
    ("times", "zero"),
    [
        (SECONDS, 0),
        *((LOG.ts.astype(str), day) for day in ("0000-00-00", "0001-01-01", "9999-12-31")),
    ],
)
def test_zero_stamps_train_and_are_counted(tmp_path, caplog, times, zero):
    log = LOG.assign(ts=times.mask(LOG.index % 100 == 99, zero))
    data = dataset(log, time=drafted(tmp_path, log).settings["data.time"])
    assert data.noted["with a zero for ts, which train"] == 15
    assert "by the column ts" in data.how_split


def test_day_and_month_are_settled_by_any_row_or_else_asked_about(tmp_path, by_time):
    log = LOG.assign(ts=LOG.ts.dt.strftime("%d/%m/%Y %H:%M"))
    for part, rows in log.groupby(log.index // 500):  # the first file has no day above 12
        rows.to_csv(tmp_path / f"part{part}.csv")
    assert dataset(tmp_path, time="ts").fingerprint == dataset(LOG, time="ts").fingerprint
    early = log.head(700)
    with pytest.raises(
        InputError, match=r"ts holds dates such as 01/03/2024.*time_format=day_first"
    ):
        drafted(tmp_path, early)
    assert drafted(tmp_path, early, "data.time_format=day_first").settings["data.split"] == "time"
    with pytest.raises(InputError, match="both 21/03/2024 and 03/25/2024"):
        drafted(tmp_path, log.assign(ts=log.ts.mask(log.index == 0, "03/25/2024 10:00")))
    with pytest.raises(InputError, match=r"such as '1 juin 2024'.*data\.split=random"):
        drafted(tmp_path, LOG.assign(ts=(LOG.index // 100 + 1).map("{} juin 2024".format)))


def test_seconds_beside_milliseconds_are_refused_or_read_by_size(tmp_path, by_time):
    log = LOG.assign(ts=SECONDS.mask(LOG.index % 4 == 3, SECONDS * 1000))
    with pytest.raises(
        InputError, match=r"row 1 has \d{10}, in seconds.*row 4 has \d{13}, in mill"
    ):
        drafted(tmp_path, log)
    assert splits_of(log, tmp_path, "data.time_format=unix") == by_time


@pytest.mark.parametrize("times", [LOG.ts, SECONDS * 1000, LOG.ts.dt.strftime("%Y%m%d")])
def test_cut_off_dates(tmp_path, times):
    cuts = "data.validation_from=2024-03-10", "data.test_from=2024-03-18"
    spec = drafted(tmp_path, LOG.assign(ts=times), *cuts).path
    wanted = np.select(
        [LOG.ts < "2024-03-10", LOG.ts < "2024-03-18"], ["train", "validation"], "test"
    )
    assert sdsp.read(spec).split.tolist() == wanted.tolist()
    with pytest.raises(InputError, match="runs from 2024-03-01 to 2024-03-21"):
        sdsp.read(spec, ["data.test_from=2025-01-01"])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"time": "ts"}, "60:20:20 by the column ts, since"),
        ({}, "60:20:20 at random, since the spec names no"),
    ],
)
def test_fractions_are_kept_and_the_result_says_how_it_was_split(settings, said):
    data = dataset(LOG, fractions=[6, 2, 2], **settings)
    assert [sum(rows) for rows in data.summary.rows.values()] == [900, 300, 300]
    assert said in data.summary.how_split
