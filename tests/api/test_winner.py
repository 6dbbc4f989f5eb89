"""A sweep's winner, taken by another command."""

import pytest
from scripted_plans import play, searching
from support import TINY

import sdsp

BRIEF = TINY | {"training.max_epochs": 1}


def test_it_stays_exact(tmp_path):
    with searching(tmp_path, BRIEF | {"training.exact": True}) as plan:
        play(plan)
    result = sdsp.train(BRIEF, out=tmp_path / "again", winner_of=tmp_path, progress=False)
    assert result.winner.trial.proposal.trial == plan.trials[0].proposal.trial


def test_train_refuses_it_on_another_split(tmp_path):
    with searching(tmp_path, BRIEF) as plan:
        play(plan)
    with pytest.raises(sdsp.InputError, match="ran on other data, or another split"):
        sdsp.train(BRIEF, {"data.split_seed": 2}, out=tmp_path / "again", winner_of=tmp_path)
