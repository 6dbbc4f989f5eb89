import numpy as np
import pytest

from sdsp.protocols.method import Round
from sdsp.selection.bandit import Bandit
from sdsp.selection.methods.random import Random

EVERYTHING = np.ones((4, 4), bool)
DISTANCES = np.tile([0, np.nan, 9, 2], (4, 1))


def bandit(epsilon=1, epsilon_decay=0.9):
    return Bandit(4, np.random.default_rng(0), epsilon, epsilon_decay, floor=0.1)


def sets_of_first_domain(choose):
    return {tuple(np.flatnonzero(choose()[0])) for _ in range(200)}


def test_exploring_takes_the_nearest_first_and_the_collapsed_last():
    explorer = bandit(epsilon_decay=1)
    seen = sets_of_first_domain(lambda: explorer.choose(EVERYTHING, [0.5] * 4, DISTANCES))
    assert seen == {(0,), (0, 3), (0, 2, 3), (0, 1, 2, 3)}


def test_random_takes_any_subset_of_the_others():
    known = Round(EVERYTHING, [0.5] * 4, [1] * 4, np.random.default_rng(0))
    assert len(sets_of_first_domain(lambda: Random().choose(known)[:, 1:])) == 8


def test_exploiting_returns_each_domain_to_its_best_set():
    exploiter, alone = bandit(epsilon=0), np.eye(4, dtype=bool)
    exploiter.choose(EVERYTHING, [0.7, 0.7, 0.7, None], DISTANCES)
    chosen = exploiter.choose(alone, [0.8, 0.6, None, None], DISTANCES)
    assert chosen.tolist() == [alone[0].tolist(), *EVERYTHING[1:].tolist()]
    assert exploiter.choose(EVERYTHING, [0.75] * 4, DISTANCES)[0].tolist() == alone[0].tolist()


def test_epsilon_decays_to_its_floor():
    decaying, seen = bandit(), []
    for _ in range(30):
        seen.append(decaying.epsilon)
        decaying.choose(EVERYTHING, [0.5] * 4, DISTANCES)
    assert seen == pytest.approx([max(0.1, 0.9**rounds) for rounds in range(30)])
