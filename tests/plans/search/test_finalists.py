import pytest
from scripted_plans import play, scripted, searching
from support import RATES, TINY

import sdsp
from sdsp.trials.execution import Failure

RATE = "training.learning_rate"
FINALS = {"search.finalists": 3, "search.prune": False, "search.trials": 4}
SPEC = TINY | FINALS | {f"search.space.{RATE}": [0.01, 0.02, 0.03, 0.04]}
# By seed: the first rate is lucky, and the second is good.
AUCS = {0.01: [0.9, 0.6, 0.6], 0.02: [0.8, 0.8, 0.77], 0.03: [0.7] * 3, 0.04: [0.5, 1, 1]}


def script(config):
    return scripted([AUCS[config[RATE]][config["training.seed"] - 1]])


def sweep(folder, spec=SPEC, script=script, trials=None):
    with searching(folder, spec) as plan:
        return play(plan, script, trials).trained_now


def test_the_best_mean_wins_and_not_the_luckiest_seed(tmp_path):
    assert sweep(tmp_path) == 4 + 3 * 2
    result = sdsp.status(tmp_path)
    printed = result.to_dict()
    assert (
        [own["params"][RATE] for own in printed["finalists"]][:1] == [result.config[RATE]] == [0.02]
    )
    assert printed["finalists"][0]["seeds"] == AUCS[0.02]
    assert result.finalists["mean"].tolist() == pytest.approx([0.79, 0.7, 0.7])
    assert printed["trials"]["complete"] == len(result.trials) == 4
    assert "By one seed, trial" in result.findings[-1]
    assert result.model_folder.exists()
    assert sweep(tmp_path) == 0


def test_an_interrupted_final_resumes_and_one_seed_decides_until_then(tmp_path):
    sweep(tmp_path, trials=7)
    early = sdsp.status(tmp_path)
    assert (early.config[RATE], early.to_dict()["finalists"]) == (0.01, [])
    assert sweep(tmp_path) == 3
    assert sdsp.status(tmp_path).config[RATE] == 0.02


def test_a_finalist_that_diverges_under_another_seed_loses(tmp_path):
    def unstable(config):
        breaks = (config[RATE], config["training.seed"]) == (0.02, 3)
        return [Failure("Diverged.", diverged=True)] if breaks else script(config)

    sweep(tmp_path, script=unstable)
    assert sdsp.status(tmp_path).finalists.params.iloc[-1] == {RATE: 0.02}


def test_finals_change_neither_the_budget_nor_the_proposals_of_a_longer_search(tmp_path):
    def by_rate(config):
        return scripted([0.5 + config[RATE]])

    spec = TINY | RATES | FINALS | {"search.random_trials": 3}
    sweep(tmp_path / "twice", spec, by_rate)
    for name in ("twice", "once"):
        sweep(tmp_path / name, spec | {"search.trials": 9}, by_rate)
    twice, once = (sdsp.status(tmp_path / name) for name in ("twice", "once"))
    assert twice.trials.trial.tolist() == once.trials.trial.tolist()
    assert len(twice.trials) == 9
    assert len(twice.finalists) == len(list(tmp_path.glob("twice/trials/*/model"))) == 3
