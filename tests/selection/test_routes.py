from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdsp.selection.routes import least_gain, likely_routes, sure_routes
from sdsp.training.results import ValidationScores

ALL = frozenset(range(4))


def scores(table, noise=0.0):
    """From each subset's gains over sharing. `noise` is the standard error of a difference."""
    own = {frozenset(s): [ValidationScores(gains, [[noise, 0]] * 4)] for s, gains in table.items()}
    return own | {ALL: [ValidationScores([0.0] * 4, [[0, 0]] * 4)]}


def test_a_gain_inside_the_noise_of_users_or_of_seeds_moves_no_one():
    table = {(0, 1): [0.02, 0.004, None, None]}
    assert likely_routes(scores(table, 0.005), ALL, 4, 1) == {0: {0, 1}}
    assert likely_routes(scores(table, 0.03), ALL, 4, 1) == {}
    shared = [ValidationScores([0.5])] * 3
    assert least_gain(0, [ValidationScores([v]) for v in (0.52, 0.51, 0.53)], shared, 1) > 0
    assert least_gain(0, [ValidationScores([v]) for v in (0.62, 0.41, 0.53)], shared, 1) < 0
    assert np.isnan(least_gain(0, [ValidationScores([0.9])], shared[:1], 1))  # its noise is unknown


def test_the_shared_model_counts_only_while_a_domain_uses_it():
    camps = {(0, 1): [0.03, 0.03, None, None], (2, 3): [None, None, 0.02, 0.02]}
    assert len(likely_routes(scores(camps), ALL, 2, 1)) == 4
    camps[2, 3] = [None, None, 0.02, -0.01]
    assert likely_routes(scores(camps), ALL, 2, 1) == {0: {0, 1}, 1: {0, 1}}
    assert likely_routes(scores(camps), ALL, 1, 1) == {}


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_routes_keep_to_the_limit_and_to_trained_subsets_that_gain(seed, most):
    random = np.random.default_rng(seed)
    subsets = {tuple(np.flatnonzero(random.random(4) < 0.5).tolist()) for _ in range(8)}
    table = {s: random.normal(0, 0.01, 4).tolist() for s in subsets if 0 < len(s) < 4}
    routes = likely_routes(scores(table), ALL, most, 1)
    assert len({routes.get(d, ALL) for d in ALL}) <= most
    assert all(d in own and table[tuple(sorted(own))][d] > 0 for d, own in routes.items())
    backwards = dict(reversed(table.items()))
    assert likely_routes(scores(backwards), ALL, most, 1) == routes


def drawn(random, subset, size, seeds, gains=0.0, error=0.01):
    """Trainings that differ by the luck of 64 groups of users, which all their seeds share."""
    moves = random.normal(0, error / 8, (size, 64))
    values = 0.7 + gains + moves.sum(1) + random.normal(0, error / 3, (seeds, size))
    influences = (moves - moves.mean(1, keepdims=True)).tolist()
    return [
        ValidationScores(
            [value if d in subset else None for d, value in enumerate(own)], influences
        )
        for own in values
    ]


def left_out(random, size, seeds):
    everyone = frozenset(range(size))
    subsets = [frozenset(own) for n in (1, size - 1, size) for own in combinations(everyone, n)]
    return {subset: drawn(random, subset, size, seeds) for subset in subsets}, everyone


@pytest.mark.slow
@pytest.mark.parametrize(("size", "runs"), [(3, 200), (12, 40), (30, 10)])
def test_domains_that_are_all_alike_are_rarely_split(size, runs):
    random = np.random.default_rng(size)
    splits = [bool(sure_routes(*left_out(random, size, seeds=2), 4)) for _ in range(runs)]
    assert np.mean(splits) <= 0.05


def test_a_harm_that_no_domain_alone_would_prove_is_found_in_all_together():
    random = np.random.default_rng(0)
    found, everyone = left_out(random, 12, seeds=2)
    friends = everyone - {0}
    found[friends] = drawn(random, friends, 12, 2, gains=0.025)
    routes = sure_routes(found, everyone, 4)
    assert set(routes.values()) == {friends}
    assert len(routes) >= 6


def test_every_subset_that_was_tried_raises_the_bar():
    pair, moves = frozenset({0, 1}), [[0.001, -0.001] * 32] * 4  # a standard error of 0.008
    found = {
        ALL: [ValidationScores([0.7] * 4, [[0.0] * 64] * 4)],
        pair: [ValidationScores([0.724, 0.7, None, None], moves)],
    }
    assert sure_routes(found, ALL, 4) == {0: pair}
    others = [frozenset(own) for size in (1, 2, 3) for own in combinations(ALL, size)]
    assert sure_routes(dict.fromkeys(others, found[ALL]) | found, ALL, 4) == {}


@pytest.mark.parametrize(("positives", "routes"), [(1, {}), (2, {0: {0}})])
def test_a_domain_with_a_handful_of_positives_never_moves(positives, routes):
    def folds(score):
        return [ValidationScores([score] * 4, [[0.001, -0.001]] * 4, [positives] * 4)] * 5

    assert sure_routes({ALL: folds(0.5), frozenset({0}): folds(0.9)}, ALL, 4) == routes
