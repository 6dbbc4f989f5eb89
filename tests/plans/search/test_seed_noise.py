from statistics import stdev

import pytest
from scripted_plans import play, scripted, searching
from support import RATES, TINY

import sdsp

NO_PRUNING = TINY | RATES | {"search.trials": 6, "search.prune": False}


def test_without_repeats_it_is_unknown_and_the_findings_say_so(tmp_path):
    def falling_with_the_rate(config):
        return scripted([0.5, 0.7 - config["training.learning_rate"]])

    with searching(tmp_path, NO_PRUNING) as plan:
        play(plan, falling_with_the_rate)
    result = sdsp.status(tmp_path)
    assert result.noise is None
    gain, caveat = result.findings
    assert gain.endswith("above that of the spec's own values.")
    assert caveat.startswith("Seed noise is not measured")


def test_finalists_measure_it_and_it_tells_which_settings_stay_open(tmp_path):
    def by_seed(config):
        return scripted([0.5, 0.7 + 0.01 * config["training.seed"]])

    with searching(tmp_path, NO_PRUNING | {"search.finalists": 2}) as plan:
        play(plan, by_seed)
    result = sdsp.status(tmp_path)
    assert result.noise.deviation == pytest.approx(0.01)
    assert "measured over 3 seeds) with 5 other trials" in result.findings[0]
    assert "does not tell these apart: training.learning_rate from" in result.findings[1]


def test_other_seeds_of_a_trial_measure_it(tmp_path):
    def search(seed, best):
        with searching(tmp_path, NO_PRUNING | {"training.seed": seed}, f"seed-{seed}") as plan:
            peak = {0.02: best}
            play(
                plan,
                lambda config: scripted([0.5, peak.get(config["training.learning_rate"], 0.6)]),
            )
        return sdsp.status(tmp_path)

    assert search(1, 0.80).noise is search(2, 0.81).noise is None
    result = search(3, 0.83)
    assert (result.noise.seeds, result.noise.deviation) == (3, stdev([0.80, 0.81, 0.83]))
    assert result.findings[0].startswith("The winner is alone in the band")
    assert result.findings[1] == "No trial beat the spec's own values."
