"""From `init` to a sweep's findings, on a log in which only history tells a click."""

import numpy as np
import pytest
from news import news_log

import sdsp

LOG = news_log(6000)
BRIEF = ["training.max_epochs=3", "training.batch_size=128"]


def drafted(folder, log=LOG, *overrides, **options):
    return sdsp.init(
        log, overrides, domain="tab", label="click", out=folder / "a.yaml", force=True, **options
    )


def test_a_history_is_drafted_only_where_held_out_rows_come_later(tmp_path):
    log = LOG.assign(
        author_id=LOG["item"].str[:-1] + LOG.user.str[-1], shade=np.arange(len(LOG)) % 150
    )
    settings = drafted(tmp_path, log).settings
    assert settings["data.history"] == ["user", "item", "author_id"]
    assert (settings["data.item"], settings["data.refresh"]) == ("item", "never")
    place = np.arange(len(LOG))
    for is_test, expected in ((place > 5000, True), (place % 5 == 0, False)):
        given = LOG.assign(part=np.where(is_test, "test", "train"))
        assert (
            "data.history" in drafted(tmp_path, given, split_column="part").settings
        ) == expected
    assert "data.history" not in drafted(tmp_path, LOG.drop(columns="ts")).settings
    assert not drafted(tmp_path, LOG, "data.history=[]").settings["data.history"]


def test_a_list_is_a_sequence_only_if_it_holds_the_items(tmp_path):
    items = LOG["item"] + "|" + LOG["item"].shift(7).bfill()
    roles = drafted(tmp_path, LOG.assign(viewed=items, tags=items, recent=LOG.user + "|x")).roles
    assert roles["viewed"].option["items_of"] == "item"
    assert roles["tags"].option == roles["recent"].option == "|"


@pytest.mark.slow
def test_a_sweep_says_what_fresher_history_is_worth(tmp_path):
    spec, brief = drafted(tmp_path).path, [*BRIEF, "search.trials=1"]
    result = sdsp.sweep(spec, brief, out=tmp_path / "run", progress=False)
    live = sdsp.train(spec, [*BRIEF, "data.refresh=0s"], out=tmp_path / "live", progress=False)
    found = result.to_dict()["baselines"]
    assert [*found] == ["base_rates", "logistic", "lightgbm", "fresh_history"]
    fresh = found["fresh_history"]["test"]["auc"]
    assert fresh["score"] == pytest.approx(live.to_dict()["test"]["auc"])
    assert fresh["score"] > 0.75 and fresh["high"] < -0.05
    (said,) = (own for own in result.findings if own.startswith("Fresh history"))
    assert " by +0." in said and "set data.refresh" in said
