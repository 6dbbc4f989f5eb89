"""Logs as people have them give trained, calibrated domains under the default settings."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from support import tiny_data, train

import sdsp
from sdsp.cli.printing import print_result

COLUMNS = {
    "data.source": "table",
    "data.domain": "tab",
    "data.label": "click",
    "data.categorical": ["user", "item"],
}
QUICK = {"training.learning_rate": 0.01, "training.batch_size": 512}
BY_TIME = {"data.split": "time", "data.time": "second"}


def drawn(shares, rows, shift=0.0, signal=1.0, seed=0):
    """`shift` is the log-odds of all tabs, or of each."""
    world, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    user, item = random.integers(80, size=rows), random.integers(40, size=rows)
    tab = random.choice(len(shares), rows, p=list(shares.values()))
    taste = world.normal(0, 0.8, 80)[user] + world.normal(0, 0.8, 40)[item]
    chance = expit(signal * taste + np.broadcast_to(shift, len(shares))[tab])
    columns = {"user": user, "item": item, "tab": np.array(list(shares))[tab], "chance": chance}
    clicks = (random.random(rows) < chance).astype(int)
    return pd.DataFrame(columns).assign(click=clicks, second=1_700_000_000 + np.arange(rows))


def trained(log, folder, keys):
    return sdsp.train(COLUMNS | {"data.path": log} | keys, out=folder, progress=False)


def ratios(result, fresh):
    """Each tab's mean score over its true rate."""
    scores = sdsp.load(result.model_folder).score(fresh)
    return scores.groupby(fresh.tab).mean() / fresh.groupby("tab").chance.mean()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_rare_clicks_get_their_rate_and_the_result_says_first_that_they_are_few(
    tmp_path, seed, capsys
):
    tabs = {"home": 0.4, "search": 0.3, "cart": 0.3}
    log = drawn(tabs, 16_000, -5.8)
    result = trained(log, tmp_path, QUICK | BY_TIME | {"training.seed": seed})
    assert ratios(result, drawn(tabs, 6000, -5.8, seed=1)).between(0.6, 1.5).all()
    assert "too few positives to judge" in result.findings[0]
    assert result.measure == "minus log loss"
    print_result(result)
    assert capsys.readouterr().out.startswith(result.findings[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3])
def test_short_epochs_do_not_end_a_training_before_it_has_begun(tmp_path, seed):
    log = drawn({"home": 0.8, "search": 0.17, "cart": 0.03}, 12_000, -1)
    result = trained(log, tmp_path, {"training.seed": seed})  # three steps an epoch
    assert result.to_dict()["test"]["auc_within_domains"] > 0.72
    assert not result.doubts


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_a_large_stranger_leaves_no_small_domain_at_chance(seed):
    data = tiny_data(
        {"target": (3000, "a"), "helper": (10_000, "a"), "stranger": (80_000, "b")},
        users=1500,
        items=600,
    )
    keys = {"training.learning_rate": 0.01, "training.batch_size": 1024, "training.max_epochs": 20}
    _, last = train(data, keys | {"training.seed": seed})
    assert min(last.outcome.test.by_domain["auc"]) > 0.6


@pytest.mark.slow
def test_a_late_domain_borrows_and_has_no_say_in_stopping(tmp_path):
    log = drawn({"home": 0.6, "search": 0.4}, 8000, -1.5)
    late = log.index[6500::3]
    log.loc[late, "tab"], log.loc[late[0], "click"] = "live", 1
    result = trained(log, tmp_path, QUICK | BY_TIME)
    fresh = drawn({"live": 1.0}, 3000, -1.5, seed=1)
    assert ratios(result, fresh)["live"] == pytest.approx(1, abs=0.2)
    assert result.domains.test_auc["live"] > 0.7
    assert result.to_dict()["borrowers"] == ["live"]

    log.loc[late, "click"] = 1 - log.click[late]
    other = trained(log, tmp_path, QUICK | BY_TIME)
    assert other.domains.best_epoch.equals(result.domains.best_epoch)
    assert other.to_dict()["epochs"] == result.to_dict()["epochs"]


def test_base_rates_alone_are_no_skill_and_the_model_is_no_worse_than_they_are(tmp_path):
    log = drawn({"home": 0.4, "search": 0.3, "cart": 0.3}, 8000, [-3, -1.4, 0.4], signal=0)
    result = trained(log, tmp_path, QUICK)
    printed = result.to_dict()
    assert printed["test"]["auc"] > 0.75
    assert printed["test"]["auc_within_domains"] == pytest.approx(0.5, abs=0.08)
    assert "no better than chance" in printed["findings"][0]
    rows = sdsp.read(COLUMNS | {"data.path": log})
    rates = rows.query("split == 'train'").groupby("domain", observed=True).label.mean()
    validation = rows.query("split == 'validation'")
    by_rates = log_loss(validation.label, rates[validation.domain])
    assert printed["validation"]["logloss"] <= by_rates + 1e-6


def test_the_table_has_each_domains_rows_positives_and_predicted_over_actual(tmp_path):
    log = drawn({"home": 0.7, "search": 0.3}, 3000)
    table = trained(log, tmp_path, QUICK | {"training.max_epochs": 3}).domains
    rows = sdsp.read(COLUMNS | {"data.path": log})
    assert table.positives.to_dict() == log.groupby("tab").click.sum().to_dict()
    for tab, test in rows.query("split == 'test'").groupby("tab"):
        assert (table.test_rows[tab], table.test_positives[tab]) == (len(test), test.label.sum())
        ratio = sdsp.load(tmp_path).score(test).sum() / test.label.sum()
        assert table.predicted_over_actual[tab] == pytest.approx(ratio, rel=1e-4)


@pytest.mark.slow
def test_a_domain_that_differs_from_the_whole_is_named(tmp_path):
    noise, good = drawn({"noise": 1.0}, 2000, signal=0, seed=2), drawn({"good": 1.0}, 2500)
    notes = trained(pd.concat([noise, good, good.assign(tab="fine")]), tmp_path, QUICK).notes
    assert notes[0].startswith("The test AUC cannot be told from chance in noise.")

    late = drawn({"home": 0.6, "search": 0.4}, 6000, -2)
    late.loc[late.index[5500::2], ["tab", "click"]] = "live", 1
    notes = trained(late, tmp_path, QUICK | BY_TIME).notes
    assert any("too high or too low for the test rows of live" in note for note in notes)


@pytest.mark.slow
def test_it_does_not_say_that_nothing_was_learned_where_one_domain_was(tmp_path):
    noise, good = (
        drawn({"noise": 1.0}, 30_000, -3, signal=0, seed=2),
        drawn({"good": 1.0}, 1500, 0, 2),
    )
    (doubt,) = trained(pd.concat([noise, good]), tmp_path, QUICK).doubts
    assert doubt.endswith("It shows skill only in good.")
