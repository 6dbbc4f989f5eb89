"""A row's history holds what it may know, and nothing else."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from news import SPEC, news_log
from numpy.testing import assert_allclose, assert_array_equal

import sdsp
from sdsp.columns import times
from sdsp.data.loading import load_dataset
from sdsp.data.with_history import with_history
from sdsp.history.settings import OF_AN_ID, lag_of
from sdsp.spec.loading import load_spec

LOG = news_log(900)
MODES = [("time", "never"), ("time", "0s"), ("time", "3h"), ("random", "never"), ("user", "0s")]


def spec_of(folder, log, **keys):
    log.to_csv(folder / "log.csv", index=False)
    given = {f"data.{key}": value for key, value in keys.items()}
    return SPEC | {"data.path": folder / "log.csv", "data.allow_copies": True} | given


def built(folder, log, without=(), **keys):
    """The log with its splits, and each row's numbers and ids in the same order."""
    spec = spec_of(folder, log, **keys)
    data = load_dataset(load_spec(spec).settings())
    data = with_history(data, ~np.isin(data.encoder.domains, without))
    rows = sdsp.read(spec)
    back = np.argsort(np.lexsort((rows.domain.cat.codes, rows.split.cat.codes)))
    numbers, ids = (
        np.concatenate([getattr(own.rows, part) for own in data.splits.values()])[back]
        for part in ("numbers", "ids")
    )
    return log.assign(split=rows.split.to_numpy()), numbers, ids, data.encoder.histories[0]


def seen_by(row, log, split, refresh, history):
    """Written from the manual, and not from the kernel."""
    if refresh != "never":
        seen = log.ts < row.ts - pd.Timedelta(refresh)
        return seen & ((log.split == "train") | (split == "time"))
    if split == "time" and row.split != "train":
        return (log.split == "train") | ((log.split == "validation") & (row.split == "test"))
    edges = pd.to_datetime(history.fit.edges, unit="s")
    return (log.ts < max(edges[edges <= row.ts], default=pd.Timestamp(0))) & (log.split == "train")


@pytest.mark.parametrize(("split", "refresh"), MODES)
def test_counts_rates_and_sequences_are_those_of_the_events_that_a_row_may_see(
    tmp_path, split, refresh
):
    log, numbers, ids, history = built(tmp_path, LOG, split=split, refresh=refresh)
    lowest, highest, mean, inverse = history.scaling
    train = log[log.split == "train"]
    bases = (train.groupby("tab").click.sum() + train.click.mean()) / (
        train.groupby("tab").size() + 1
    )
    excess = log.click - log.tab.map(bases)
    excess /= np.sqrt((excess[train.index] ** 2).mean())
    known = {item: place + 1 for place, item in enumerate(sorted(set(train["item"])))}
    for row in log.iloc[::11].itertuples():
        seen = seen_by(row, log, split, refresh, history)
        item, user = seen & (log["item"] == row.item), seen & (log.user == row.user)
        expected = {
            0: np.log1p(user.sum()),
            6: np.log1p((user & (log.tab == row.tab)).sum()),
            OF_AN_ID: np.log1p(item.sum()),
            OF_AN_ID + 1: excess[item].sum() / (item.sum() + history.fit.priors[1]),
            2 * OF_AN_ID: np.log1p((user & item).sum()),
        }
        at = list(expected)
        scaled = (np.clip([*expected.values()], lowest[at], highest[at]) - mean[at]) * inverse[at]
        assert_allclose(numbers[row.Index, at], scaled.clip(-6, 6), atol=1e-3)
        liked = log[user & (log.click == 1)]
        if not liked.ts.tail(5).duplicated().any():
            latest = [known.get(item, 0) for item in liked["item"].tail(4)][::-1]
            assert ids[row.Index, 2:].tolist() == latest + [-1] * (4 - len(latest))


@pytest.mark.parametrize(("split", "refresh"), MODES)
def test_a_held_out_label_changes_only_the_rows_that_may_know_it(tmp_path, split, refresh):
    log, numbers, ids, history = built(tmp_path, LOG, split=split, refresh=refresh)
    changed = 0
    for part in ("validation", "test"):
        flipped = log.index.isin(log.index[log.split == part][20:40])
        other = LOG.assign(click=LOG.click ^ flipped)
        _, new_numbers, new_ids, _ = built(tmp_path, other, split=split, refresh=refresh)
        differ = (numbers != new_numbers).any(1) | (ids != new_ids).any(1)
        for row in log[differ].itertuples():
            assert (seen_by(row, log, split, refresh, history) & flipped).any()
        changed += differ.sum()
    assert bool(changed) == (split == "time")


@pytest.mark.parametrize("refresh", ["never", "0s"])
def test_a_domain_that_is_left_out_gives_no_events(tmp_path, refresh):
    other, kept = LOG.assign(click=LOG.click ^ (LOG.tab == "cart")), LOG.tab != "cart"
    for without, alike in ((["cart"], True), ([], False)):
        one, two = (built(tmp_path, log, without, refresh=refresh)[1:3] for log in (LOG, other))
        assert all(np.array_equal(a[kept], b[kept]) for a, b in zip(one, two, strict=True)) == alike


def test_the_order_of_the_file_and_the_spelling_of_times_change_nothing(tmp_path):
    _, numbers, ids, _ = built(tmp_path, LOG, refresh="1h")
    for stamps in (LOG.ts.dt.as_unit("ms").astype("int64"), LOG.ts.dt.strftime("%Y%m%d%H%M")):
        _, other, other_ids, _ = built(tmp_path, LOG.assign(ts=stamps)[::-1], refresh="1h")
        assert_allclose(other[::-1], numbers, atol=1e-4)
        assert_array_equal(other_ids[::-1], ids)


def test_anonymous_users_are_not_one_person(tmp_path):
    anonymous = np.arange(len(LOG)) % 2 == 0
    _, numbers, ids, _ = built(tmp_path, LOG.assign(user=LOG.user.mask(anonymous)), refresh="0s")
    assert np.ptp(numbers[anonymous, :OF_AN_ID], axis=0).max() == 0
    assert (ids[anonymous, 2:] == -1).all()


def test_every_form_of_a_date_gives_the_same_seconds():
    forms = ["2024-03-01", "20240301", "20240301000000", "1709251200", "1709251200000", "45352"]
    numbers = np.array([times.parse_times(pa.array([form]), None)[0] for form in forms])
    assert_array_equal(times.as_seconds(numbers, False), 1_709_251_200)
    assert times.as_seconds(np.array([2024030101.0]), True) == 1_709_251_200 + 3600
    assert [lag_of(own) for own in ("never", "0s", "90m", "1.5d")] == [None, 0, 5400, 129_600]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"refresh": "soon"}, "not never or a duration"),
        ({"refresh": "60"}, "not never or a duration"),
        ({"refresh": "1h", "history": []}, "the spec has none"),
        ({"history": ["usr"]}, "'usr' is not a categorical feature"),
        ({"history": ["user", "user"]}, "each once"),
        ({"time": None}, "needs the column data.time"),
    ],
)
def test_bad_settings_are_named(tmp_path, keys, message):
    with pytest.raises(sdsp.InputError, match=message):
        built(tmp_path, LOG, **keys)


def test_times_in_a_unit_of_their_own_take_a_plain_number(tmp_path):
    steps = LOG.assign(ts=np.arange(len(LOG)) // 3 + 1)
    with pytest.raises(sdsp.InputError, match="plain number"):
        built(tmp_path, steps, refresh="1h")
    ours, dated = built(tmp_path, steps, refresh="6")[1], built(tmp_path, LOG, refresh="1h")[1]
    assert_allclose(ours, dated[:, :-4], atol=1e-3)
