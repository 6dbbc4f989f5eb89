import pytest
from scripted_plans import scripted
from support import click_config

from sdsp.ledger.records import Proposal, Record, Trial
from sdsp.plans.search.pruning import Pruner

# MMOE on the Amazon ratings of docs/paper.md, at the rates 0.01 and 0.001.
QUICK = [0.684, 0.698, 0.690, 0.687, 0.683, 0.681]
SLOW = [0.563, 0.567, 0.572, 0.595, 0.676, 0.701, 0.699, 0.695, 0.694, 0.693]


def trial(curve, rate=0.01):
    config = {"training.learning_rate": rate, "training.batch_size": 64, "training.max_epochs": 40}
    history = [message.report.validation for message in scripted(curve)]
    return Trial(Proposal(0, "", click_config(config), {}), Record("running", 0, history=history))


def stops_at(curve, rate=0.01, complete=(QUICK,), after=2):
    pruner = Pruner(after)
    for other in complete:
        pruner.learn(trial(other))
    epochs = range(1, len(curve) + 1)
    return next((epoch for epoch in epochs if pruner.gives_up(trial(curve[:epoch], rate))), None)


def test_a_slow_starter_with_small_steps_is_kept():
    assert stops_at(SLOW, rate=0.001) is None
    assert stops_at(SLOW, rate=0.01) == 2


@pytest.mark.parametrize(("rate", "epoch"), [(0.1, 2), (0.01, 2), (0.0025, 4), (1e-9, 6)])
def test_one_that_stands_still_is_stopped_when_its_grace_ends(rate, epoch):
    assert stops_at([0.6] * 20, rate) == epoch


def test_one_that_catches_up_quickly_enough_is_kept():
    assert stops_at([0.5, 0.58, 0.63, 0.66, 0.68, 0.69, 0.695, 0.70]) is None
    assert stops_at([0.5 + 0.02 * epoch for epoch in range(8)]) == 2


def test_the_median_of_the_complete_ones_decides_and_a_tie_goes_on():
    assert stops_at([0.5] * 9, complete=()) is None
    assert stops_at(QUICK) is None
    assert stops_at([0.6] * 9, complete=([0.5], [0.55], [0.9])) is None
    assert stops_at([0.6] * 9, complete=([0.5], [0.65], [0.9])) == 2
