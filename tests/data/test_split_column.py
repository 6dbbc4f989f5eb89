"""data.split=column."""

import numpy as np
import pandas as pd
import pytest
from logs import COLUMNS, click_log, dataset

import sdsp

LOG = click_log(900)
THREE = np.repeat(["Train", "training", "DEV", "val", "Test"], [300, 300, 50, 50, 200])
TWO = np.repeat(["train", "valid"], [720, 180])


def saved(folder, log):
    log.to_csv(folder / "log.csv", index=False)
    return folder / "log.csv"


def read(folder, log, **changes):
    spec = COLUMNS | {"data.path": saved(folder, log), "data.split_column": "split"}
    return sdsp.read(spec, {f"data.{key}": value for key, value in changes.items()})


def test_each_row_goes_where_its_word_says(tmp_path):
    splits = read(tmp_path, LOG.assign(split=THREE)).split
    assert splits.tolist() == ["train"] * 600 + ["validation"] * 100 + ["test"] * 200


def test_a_row_with_no_word_is_left_out_and_counted(tmp_path):
    log = LOG.assign(split=np.where(LOG.index < 7, "", THREE))
    data = dataset(saved(tmp_path, log), split_column="split")
    assert data.dropped == {"with no split": 7}
    assert "two parts" not in data.how_split


def test_of_two_parts_the_latest_training_rows_validate(tmp_path):
    log = LOG.assign(split=TWO, ts=LOG.ts.mask(LOG.index == 719)).sample(frac=1, random_state=0)
    rows = read(tmp_path, log, time="ts")
    times = pd.to_datetime(rows.ts).groupby(rows.split)
    assert times.max()["train"] < times.min()["validation"]
    assert times.size().to_dict() == {"train": 640, "validation": 80, "test": 180}
    data = dataset(tmp_path / "log.csv", split_column="split", time="ts")
    assert "cut from the training part, as its latest rows by ts" in data.how_split


def test_without_times_validation_is_drawn_and_copies_stay_together(tmp_path):
    log = LOG.assign(split=TWO, event=LOG.index.map("e{}".format))
    rows = read(tmp_path, pd.concat([log, log[:300]]))
    assert (rows.groupby("event").split.nunique() == 1).all()
    assert rows.split.value_counts()["test"] == 180
    assert rows.split[:360].value_counts()["validation"] > 20


def test_a_folders_partitions_can_be_the_column(tmp_path):
    LOG.assign(split=TWO).to_parquet(tmp_path / "log", partition_cols=["split"])
    assert "at random" in dataset(tmp_path / "log", split_column="split").how_split


def test_another_split_passes_over_the_column(tmp_path):
    rows = read(tmp_path, LOG.assign(split="?!"), split="random")
    assert rows.split.value_counts()["train"] == 720


def test_ranking_takes_it_and_keeps_a_training_row_of_every_user(tmp_path):
    log = LOG.assign(split=TWO, click=1, item_id=LOG.index % 97)
    keys = {"task": "ranking", "item": "item_id", "categorical": [], "numeric": []}
    rows = read(tmp_path, log.assign(part=TWO), **keys, multi_valued={})
    assert ((rows.split == "test") == (rows.part == "valid")).all()
    owners = rows[rows.part == "train"].groupby(["user_id", "tab"]).split
    assert owners.agg(lambda own: (own == "train").any()).astype(bool).all()


@pytest.mark.parametrize(
    ("log", "changes", "message"),
    [
        (LOG.assign(split=np.where(LOG.index == 4, "x", TWO)), {}, "row 5: split is 'x'"),
        (LOG.assign(split="train"), {}, "marks no held-out rows"),
        (LOG.assign(split="test"), {}, "marks no training rows"),
        (LOG, {}, "missing: split"),
        (LOG, {"split": "column", "split_column": None}, "needs the column data.split_column"),
        (LOG.assign(split=TWO), {"categorical": ["split"]}, "cannot also be a feature"),
        (LOG.assign(split=TWO), {"fractions": [0.6, 0.2, 0.2]}, "data.fractions cannot go"),
        (
            pd.concat([LOG.assign(split=TWO), LOG[:100].assign(split="valid")]),
            {},
            "The parts of split overlap: 100 of 280",
        ),
    ],
)
def test_what_gives_no_split_is_refused(tmp_path, log, changes, message):
    with pytest.raises(sdsp.InputError, match=message):
        read(tmp_path, log, **changes)
