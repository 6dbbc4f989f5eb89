"""A saved model's history, and new events."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from news import SPEC, news_log, trained
from numpy.testing import assert_allclose, assert_array_equal

import sdsp
from sdsp.data.dated_rows import TOO_EARLY
from sdsp.data.files import reading
from sdsp.data.loading import load_dataset
from sdsp.export.onnx_inputs import onnx_inputs
from sdsp.export.serving import IS_EVENT
from sdsp.history import history
from sdsp.models.backbone import Backbone
from sdsp.plugins import is_ours
from sdsp.spec.loading import load_spec
from sdsp.stats.auc import auc
from sdsp.tasks.click.cold_ids import IdDropout

LOG = news_log()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    result, model, log = trained(tmp_path_factory.mktemp("live"), LOG, data__refresh="30m")
    return result, model, log[log.split == "test"].drop(columns="split")


def assert_reproduces(result, scores, rows):
    reported, labels = result.to_dict()["test"], rows.click.to_numpy()
    assert auc(labels, scores.to_numpy()) == pytest.approx(reported["auc"], abs=1e-4)
    loss = -np.log(np.where(labels, scores, 1 - scores)).mean()
    assert loss == pytest.approx(reported["logloss"], abs=1e-6)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"data__split": "random"},
        {"data__split": "user", "data__refresh": "0s"},
        {"training__checkpoint": "per_domain", "data__item": None},
        {"selection__method": "routed", "selection__routes": {"cart": ["cart"]}},
    ],
    ids=str,
)
def test_the_saved_model_reproduces_its_test_score(tmp_path, keys):
    result, model, log = trained(tmp_path, LOG, **keys)
    test = log[log.split == "test"]
    assert_reproduces(result, model.score(test.drop(columns="click")), test)


def test_a_domain_with_a_model_of_its_own_has_only_its_own_events(tmp_path):
    routes = {"selection__method": "routed", "selection__routes": {"cart": ["cart"]}}
    _, model, log = trained(tmp_path, LOG, data__refresh="0s", **routes)
    test = log[log.split == "test"]
    moved = model.with_events(test[test.tab == "home"]).score(test) != model.score(test)
    assert moved[test.tab == "search"].any() and not moved[test.tab == "cart"].any()


def test_fresh_events_give_the_reported_score_which_a_stale_model_lacks(live):
    result, model, test = live
    assert_reproduces(result, scores := model.with_events(test).score(test), test)
    labels = test.click.to_numpy()
    assert auc(labels, scores.to_numpy()) > auc(labels, model.score(test).to_numpy()) + 0.1


def test_no_score_changes_with_a_label_that_would_not_be_known_or_with_a_later_row(live):
    _, model, test = live
    moment = test.ts.iloc[150]
    later = test.ts >= moment
    changed = test.assign(
        click=test.click ^ later, item=test["item"].mask(later & (test.index % 2 == 0), "i1")
    )
    before, after = (model.with_events(events).score(test) for events in (test, changed))
    unaware = test.ts <= moment + pd.Timedelta("30m")
    assert_array_equal(after[unaware], before[unaware])
    assert (after != before)[~unaware].mean() > 0.9


def test_a_row_scores_alike_in_any_request(live, monkeypatch, tmp_path):
    _, model, test = live
    whole = model.with_events(test).score(test)
    monkeypatch.setattr(history, "_WORTH_FOLDING", 10)
    fresh = model.with_events(test[:90]).with_events(pd.concat([LOG[:-300], test])[::-1])
    for rows in (slice(200, 220), slice(5, 6), slice(100, None, 7), slice(299, None)):
        assert_allclose(fresh.score(test[rows]), whole[rows], atol=1e-6)
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 64)
    test.to_csv(path := tmp_path / "new.csv", index=False, sep=";")
    done = sdsp.predict(model.folder, path, events=path, out=tmp_path / "scores.csv")
    assert_allclose(done.scores.score, whole, atol=1e-6)
    with pytest.raises(sdsp.InputError, match="the events"):
        sdsp.predict(model.folder, test, events=path, out=path)


def test_a_row_with_no_time_comes_just_after_the_history(live):
    _, model, test = live
    for own, last in ((model, LOG.ts[test.index[0] - 1]), (model.with_events(test), test.ts.max())):
        dated = own.score(test.assign(ts=last + pd.Timedelta("30m 1ms")))
        assert_allclose(own.score(test.drop(columns=["ts", "click"])), dated, atol=1e-3)
        assert_allclose(own.score(test.assign(ts=None, click=None)), dated, atol=1e-3)
    with pytest.raises(sdsp.InputError, match="would see its own label"):
        own.score(test.rename(columns={"ts": "timestamp"}))


def test_a_row_of_the_past_never_sees_its_own_outcome(live):
    _, model, _ = live
    scores = model.score(past := LOG[1000:1100])
    assert scores.attrs["noted"][TOO_EARLY] == len(past)
    assert np.ptp(model.encoder.encode(past)[0].numbers[:, :-4], axis=0).max() == 0


def test_bad_events_are_named(live, tmp_path, caplog):
    _, model, test = live
    for events, message in (
        (test.drop(columns="click"), "click"),
        (test.drop(columns="ts"), "ts"),
        (test.assign(click="maybe"), "row 1: with 'maybe'"),
        (test.assign(ts="soon"), "holds a time"),
    ):
        with pytest.raises(sdsp.InputError, match=message):
            model.with_events(events)
    model.with_events(pd.concat([LOG[:7], test[:2].assign(click=None), test[:1].assign(tab="new")]))
    for said in ("7 events no later", "2 events with no click", "1 event of a domain"):
        assert said in caplog.text
    far = model.with_events(test[:1].assign(ts=pd.Timestamp("2199-01-01")))
    assert far.with_events(test).events.added == len(test)
    with pytest.raises(sdsp.InputError, match="takes a DataFrame"):
        model.with_events("events.csv")
    plain = trained(tmp_path, LOG[:600], data__history=[], training__max_epochs=1)[1]
    with pytest.raises(sdsp.InputError, match="no history"):
        plain.with_events(test)


def test_ratings_and_weights_of_events_count_as_in_training(tmp_path):
    random = np.random.default_rng(0)
    stars = LOG.click * 3 + random.integers(1, 3, len(LOG))
    log = LOG.assign(stars=stars, w=random.integers(1, 5, len(LOG)))
    keys = {"data__label": "stars", "data__positive_above": 3, "data__weight": "w"}
    result, model, log = trained(tmp_path, log, data__refresh="0s", **keys)
    test = log[log.split == "test"]
    scores = model.with_events(test).score(test)
    loss = np.average(-np.log(np.where(test.click, scores, 1 - scores)), weights=test.w)
    assert loss == pytest.approx(result.to_dict()["test"]["logloss"], abs=1e-6)
    with pytest.raises(sdsp.InputError, match="same scale"):
        model.with_events(test.assign(stars=test.stars * 20))


def test_a_domain_that_begins_among_the_test_rows_does_not_move_the_historys_end(tmp_path):
    late = LOG.assign(tab=LOG.tab.mask((LOG.index > 2850) & (LOG.index % 4 == 0), "new"))
    result, model, log = trained(tmp_path, late, data__refresh="0s")
    test = log[log.split == "test"]
    assert_reproduces(result, model.with_events(log).score(test), test)


def test_a_moment_in_another_spelling_is_not_earlier_than_itself(tmp_path):
    _, model, log = trained(tmp_path, LOG, data__refresh="0s", training__max_epochs=1)
    test = log[log.split == "test"]
    days = (test.ts - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")
    model = model.with_events(test)
    assert_array_equal(model.score(test.assign(ts=days)), model.score(test))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, own in Backbone.registry.items() if is_ours(own)])
def test_every_backbone_takes_history(tmp_path, name):
    keys = {"model__backbone": name, "training__max_epochs": 1, "training__batch_size": 256}
    result, model, log = trained(tmp_path, LOG[:900], **keys)
    assert_reproduces(result, model.score(test := log[log.split == "test"]), test)
    assert model.weights[0]["attention.0.weights"].any()


def test_a_list_of_ones_own_shares_the_items_embeddings(tmp_path):
    """Only whether the item is in the list tells a click, which a mean of its own cannot see."""
    random, rows = np.random.default_rng(0), 6000
    lists, clicks = random.integers(30, size=(rows, 3)), random.integers(2, size=rows)
    items = np.where(clicks, lists[:, 1], random.integers(30, size=rows))
    log = news_log(rows).assign(
        item=items, click=clicks, seen=["|".join(map(str, own)) for own in lists]
    )
    found = {}
    for shared in ("item", None):
        keys = {"data__multi_valued": {"seen": {"items_of": shared}}, "data__history": []}
        result, model, own = trained(tmp_path / str(shared), log, **keys)
        assert_reproduces(result, model.score(test := own[own.split == "test"]), test)
        found[shared] = result.to_dict()["test"]["auc"]
    assert found["item"] > max(0.88, found[None] + 0.05)


@pytest.mark.slow
def test_exports_take_events_and_grow_only_with_the_ids(live, tmp_path):
    from mlflow.pyfunc import load_model

    _, model, test = live
    old, new = test[:150], test[150:]
    exported = sdsp.export(model.folder, out=tmp_path / "export", events=old)
    expected = model.with_events(old).score(new)
    assert_allclose((loaded := sdsp.load(exported.model)).score(new), expected, atol=1e-6)
    session = onnxruntime.InferenceSession(exported.onnx)
    assert_allclose(session.run(None, onnx_inputs(loaded.encoder, new))[0], expected, atol=1e-5)
    served, request = load_model(str(exported.mlflow)), new.assign(ts=new.ts.astype(str))
    marked = request.assign(**{IS_EVENT: True})
    assert_allclose(served.predict(marked), model.with_events(test).score(new), atol=1e-6)
    assert_allclose(served.predict(request), expected, atol=1e-6)

    def size(weeks):
        again = [test.assign(ts=test.ts + pd.Timedelta(weeks=week)) for week in range(weeks)]
        return sum(map(len, model.with_events(pd.concat(again)).files().values()))

    assert size(20) == pytest.approx(size(2), abs=20)  # a checksum has more or fewer digits


def test_a_resumed_training_hides_the_same_ids(tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    data = load_dataset(load_spec(SPEC | {"data.path": tmp_path / "log.csv"}).settings())
    whole, parts = (torch.ones(4000, 6, dtype=torch.int32) for _ in range(2))
    dropout = IdDropout(0.25, data, seed=1)
    dropout.hide(whole, 0)
    dropout.hide(parts[:100], 0)
    dropout.hide(parts[100:], 100)
    assert torch.equal(whole, parts)
    assert_allclose(whole.float().mean(0), [1, 0.75, 1, 1, 1, 1], atol=0.02)  # users are few


def test_times_to_score_may_be_written_otherwise_than_the_logs(tmp_path):
    form = "%H.%M on %Y %j"
    written = LOG.assign(ts=LOG.ts.dt.strftime(form))
    _, model, _ = trained(tmp_path, written[:1300], data__time_format=form, training__max_epochs=1)
    rows, expected = LOG[1300:1320], model.score(written[1300:1320])
    assert_array_equal(model.score(rows), expected)
    rows = rows.assign(ts=rows.ts.dt.strftime("%d/%m/%Y %H:%M"))
    with pytest.raises(sdsp.InputError, match=r"data\.time_format"):
        model.score(rows)
    assert_array_equal(
        sdsp.predict(model.folder, rows, "data.time_format=day_first").scores.score, expected
    )


def test_a_row_just_after_the_validation_rows_has_the_whole_history(tmp_path):
    _, model, log = trained(tmp_path, LOG, training__max_epochs=1)
    rows = log[log.split == "test"].assign(
        ts=log[log.split != "test"].ts.max() + pd.Timedelta("1ms")
    )
    assert_allclose(model.score(rows), model.score(rows.drop(columns="ts")), atol=1e-3)
