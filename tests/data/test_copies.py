"""Copies stay in one split, and honest repeats are left alone."""

import numpy as np
import pandas as pd
import pytest
from logs import COLUMNS, click_log, dataset

import sdsp
from sdsp.data.copies import finder
from sdsp.data.files import reading
from sdsp.data.splits.methods import random_split
from sdsp.errors import InputError

LOG = click_log()
FILES = {"split": "files", "validation": "val.csv", "test": "test.csv"}
ITEMS = {"user": None, "categorical": ["item_id"], "numeric": [], "multi_valued": {}}


def splits_of(log, **changes):
    keys = {"data.path": log} | {f"data.{k}": v for k, v in changes.items()}
    return sdsp.read(COLUMNS, keys).split.cat.codes.to_numpy()


def write(folder, *parts):
    for name, rows in zip(("train", "val", "test"), parts, strict=True):
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder / "train.csv"


def honest(kind, rows=6000):
    """Separate events, many of which are alike."""
    random = np.random.default_rng(0)
    user, tab = random.integers(300, size=rows), random.integers(3, size=rows)
    item = random.zipf(1.3, rows) % (6 if kind == "few" else 900)
    if kind == "favourites":  # which no frequency of distinct rows shows
        item = (user * 37 + random.integers(4, size=rows) * 101) % 293
    log = pd.DataFrame({"item_id": item, "tab": tab if kind != "favourites" else item % 3})
    if kind != "few":
        log = log.assign(category=item % 40, brand=item % 97, price=item * 0.37, age=user % 50)
        log = log.assign(user_id=user)
    noise = 0 if kind == "certain" else random.logistic(size=rows)
    return log.assign(click=(noise < item % 2 * 2 - 1).astype(int))


@pytest.mark.parametrize("copied", [1500, 100])
def test_copies_stay_in_one_split_and_are_counted(copied):
    log = pd.concat([LOG, LOG[:copied]])
    splits = splits_of(log)
    assert np.array_equal(splits[:copied], splits[len(LOG) :])
    assert np.bincount(splits) / len(log) == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    for data in (dataset(log), dataset(log, split="time", time="ts")):
        assert f"{copied:,} rows that copy" in data.summary.caveats[0]
    assert np.array_equal(splits_of(log, allow_copies=True), random_split(len(log), 1))


def test_copies_are_found_across_chunks_from_a_sample_and_beside_dropped_rows(monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 400)
    monkeypatch.setattr(finder, "_SAMPLED_ROWS", 500)
    log = pd.concat([LOG[:30].assign(tab="rare"), LOG, LOG[:200]])
    splits = splits_of(log, rare_rows=50, rare="drop")
    assert np.array_equal(splits[:200], splits[len(LOG) :])


def test_a_column_that_is_not_in_use_tells_rows_apart(tmp_path):
    events = np.arange(2 * len(LOG))
    for event in (events, [[e, 1] for e in events], [{"id": e} for e in events]):
        pd.concat([LOG, LOG]).assign(event=event).to_parquet(tmp_path / "log.parquet")
        assert not dataset(tmp_path / "log.parquet").caveats


@pytest.mark.parametrize("kind", ["few", "dependent", "certain", "favourites"])
def test_honest_repeats_are_left_alone(tmp_path, kind):
    log = honest(kind)
    assert log.duplicated().mean() > 0.1
    assert dataset(log, **ITEMS).fingerprint == dataset(log, **ITEMS, allow_copies=True).fingerprint
    path = write(tmp_path, log[:4000], log[4000:5000], log[5000:])
    assert not dataset(path, **ITEMS, **FILES).noted


def test_a_log_of_few_categories_that_was_read_twice_is_split_in_pairs():
    log = pd.concat([honest("dependent")] * 2)
    kinds = log.groupby(list(log)).ngroup().to_numpy()
    assert not (np.bincount(kinds * 3 + splits_of(log, **ITEMS)) % 2).any()


def test_crowds_do_not_distort_the_split():
    random = np.random.default_rng(0)
    visitors = LOG.iloc[[0] * 1000].assign(user_id="", click=random.integers(2, size=1000))
    robot = LOG.iloc[[1] * 300]
    splits = splits_of(pd.concat([visitors, robot, LOG, LOG[2:]]))
    assert np.bincount(splits[:1000]) == pytest.approx([800, 100, 100], abs=40)
    assert not splits[1000:1300].any()
    assert np.array_equal(splits[1302:2800], splits[2800:])


@pytest.mark.parametrize(
    ("validation", "test", "message"),
    [
        (LOG[900:1100], LOG[1300:], "100 of 200 validation rows are also in the training"),
        (LOG[1000:1200], LOG[:50][LOG.columns[::-1]].assign(note="x"), "50 of 50 test rows"),
        (LOG[1000:1200], LOG[1150:], "50 of 350 test rows are also in the validation"),
    ],
    ids=range(3),
)
def test_files_that_overlap_are_refused(tmp_path, validation, test, message):
    path = write(tmp_path, LOG[:1000], validation, test)
    with pytest.raises(InputError, match=message):
        dataset(path, **FILES)
    assert dataset(path, **FILES, allow_copies=True)


def test_overlap_is_found_across_formats_and_copies_within_a_file_are_none(tmp_path):
    path = write(tmp_path, pd.concat([LOG[:1000], LOG[:500]]), LOG[1000:1200], LOG[1200:])
    assert list(dataset(path, **FILES).noted.values()) == [500]
    LOG[:200].to_parquet(tmp_path / "test.parquet")
    with pytest.raises(InputError, match="200 of 200 test rows"):
        dataset(path, **FILES | {"test": "test.parquet"})


@pytest.mark.parametrize("heading", [None, "index", "row_number"])
def test_an_exports_row_numbers_hide_no_copy(tmp_path, heading):
    pd.concat([LOG, LOG], ignore_index=True).to_csv(tmp_path / "log.csv", index_label=heading)
    assert np.array_equal(*np.split(splits_of(tmp_path / "log.csv"), 2))
