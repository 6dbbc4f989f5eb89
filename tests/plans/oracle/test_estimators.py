import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scripted_plans import oracle_here, scripted_skill
from support import TINY, domains_of

import sdsp
from sdsp.plans.oracle.estimators import spearman
from sdsp.training.results import Swaps

GIFTS = [0.0, 0.4, 0.8, 1.2]  # what each source adds to anyone's skill


def test_spearman_is_scipys_with_an_undefined_guess_last():
    guessed, measured = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    expected = stats.spearmanr(guessed, measured).statistic
    guessed[guessed == 0] = np.nan
    assert spearman(guessed, measured) == pytest.approx(expected)
    assert np.isnan(spearman(guessed[:2], measured[:2]))


def test_each_estimator_is_scored_on_the_decided_gains(tmp_path):
    trainings = scripted_skill(lambda d, sharing, _: sum(GIFTS[j] for j in sharing[d] if j != d))

    def script(config, data):
        (message,) = trainings(config, data)
        if len(trained := config.trained([*"abcd"])) == 1:
            gift = GIFTS["abcd".index(*trained)]
            swaps = Swaps([0.3 if name in trained else gift / 4 for name in "abcd"], [0.01] * 4)
            outcome = replace(message.report.outcome, swaps=swaps)
            message = message._replace(report=message.report._replace(outcome=outcome))
        return [message]

    keys = {"oracle.seeds": 4, "oracle.estimators": ["swaps"]}
    result = oracle_here(tmp_path, TINY | domains_of("abcd", 4000) | keys, script)
    scores = result.estimators.query("measure == 'pairwise'").set_index("estimator")
    decided = result.effects.query("measure == 'pairwise' and verdict != 'undecided'")
    assert set(scores.cells) == {len(decided)}
    guessed = (
        result.estimates["swaps"]["pairwise"]
        .stack()[[*zip(decided.domain, decided.source, strict=True)]]
        .to_numpy()
    )
    assert scores.spearman["swaps"] == spearman(guessed, decided.gain.to_numpy()) > 0.3
    assert scores.cost["swaps"] == 4 / 15  # a scripted training takes a second
    assert {"distance", "size"} < set(scores.index)
    assert "Best estimate of the" in result.findings[-1]


def test_a_released_fast_mode_keeps_its_estimate_and_its_recommendation(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "formats/1-fast", tmp_path / "copy")
    now, then = sdsp.status(folder).to_dict(), json.loads((folder / "printed.json").read_bytes())
    for key in ("trials", "seeds", "transfer", "estimates", "best_subset", "selected"):
        assert now[key] == then[key]
    assert now["recommended"]["groups"] == then["recommended"]["groups"]
    assert now["recommended"]["gain_low"] == pytest.approx(then["recommended"]["gain_low"])
    assert now["sharing"] is now["clusters"] is None
