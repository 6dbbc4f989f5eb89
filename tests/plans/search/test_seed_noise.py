from statistics import stdev

import numpy as np
import pytest
from scripted_plans import play, scripted, searching
from support import RATES, TINY

import sdsp

NO_PRUNING = TINY | RATES | {"search.trials": 6, "search.prune": False}


def test_without_repeats_it_is_estimated_from_the_curves_and_says_so(tmp_path):
    random = np.random.default_rng(0)

    def wobbling(config):
        return scripted(list(0.8 - 2e-4 * (np.arange(30) - 15) ** 2 + random.normal(0, 0.002, 30)))

    with searching(tmp_path, NO_PRUNING) as plan:
        play(plan, wobbling)
    result = sdsp.status(tmp_path)
    assert result.noise.deviation == pytest.approx(0.002, rel=0.4)
    assert "a lower bound, from the curves" in result.findings[0]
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
