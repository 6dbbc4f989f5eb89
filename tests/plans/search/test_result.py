import pytest
from scripted_plans import play, searching
from support import RATES, TINY

import sdsp
from sdsp.plans.search.importance import importances


def notes(tmp_path, **overrides):
    result = sdsp.train(TINY, {k.replace("__", "."): v for k, v in overrides.items()}, out=tmp_path)
    return result.to_dict(), " ".join(result.notes)


def test_a_choice_is_said_to_come_from_one_seed(tmp_path):
    printed, said = notes(tmp_path, training__seed=7)
    assert "come from one seed (7)" in said
    assert "predates" not in said
    assert (printed["before_selection"], printed["unreliable"], printed["collapsed"]) == (
        False,
        [],
        [],
    )


def test_a_best_checkpoint_before_any_selection_is_pointed_out(tmp_path):
    printed, said = notes(tmp_path, selection__warmup=50)
    assert "predates the first selection" in said
    assert printed["selected"]["small"] == printed["domains"]


def test_unreliable_distances_are_marked(tmp_path):
    printed, said = notes(tmp_path, selection__prototypes=100)
    assert printed["unreliable"] == ["small"]
    assert "small are unreliable" in said


@pytest.mark.slow
def test_collapsed_prototypes_are_reported_and_never_as_zero(tmp_path):
    printed, said = notes(
        tmp_path, selection__gamma=1, selection__detach=False, training__batch_size=64
    )
    assert "collapsed" in said
    assert printed["collapsed"] == printed["domains"]
    assert printed["distances"] == [[0, None, None], [None, 0, None], [None, None, 0]]


def test_the_setting_that_matters_is_the_most_important(tmp_path):
    idle = {"search.space.selection.gamma": {"low": 1e-5, "high": 1e-3, "log": True}}
    with searching(tmp_path, TINY | RATES | idle | {"search.random_trials": 99}) as plan:
        shares = importances(play(plan).trials, plan.record.space)
    assert shares["training.learning_rate"] > 0.6
    assert sum(shares.values()) == pytest.approx(1)
