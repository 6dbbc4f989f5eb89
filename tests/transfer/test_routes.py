import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sdsp.training.results import Standing
from sdsp.transfer.routes import choose_routes, lead

ALL = frozenset(range(4))


def standings(table, noise=0.0):
    """From each subset's gains over sharing. `noise` is the standard error of a difference."""
    own = {frozenset(s): [Standing(gains, [[noise, 0]] * 4)] for s, gains in table.items()}
    return own | {ALL: [Standing([0.0] * 4, [[0, 0]] * 4)]}


def test_a_gain_inside_the_noise_of_users_or_of_seeds_moves_no_one():
    table = {(0, 1): [0.02, 0.004, None, None]}
    assert choose_routes(standings(table, 0.005), ALL, 4, 1) == {0: {0, 1}}
    assert choose_routes(standings(table, 0.03), ALL, 4, 1) == {}
    shared = [Standing([0.5])] * 3
    assert lead(0, [Standing([v]) for v in (0.52, 0.51, 0.53)], shared, 1) > 0
    assert lead(0, [Standing([v]) for v in (0.62, 0.41, 0.53)], shared, 1) < 0
    assert np.isnan(lead(0, [Standing([0.9])], shared[:1], 1))  # its noise is unknown


def test_the_shared_model_counts_only_while_a_domain_uses_it():
    camps = {(0, 1): [0.03, 0.03, None, None], (2, 3): [None, None, 0.02, 0.02]}
    assert len(choose_routes(standings(camps), ALL, 2, 1)) == 4
    camps[2, 3] = [None, None, 0.02, -0.01]
    assert choose_routes(standings(camps), ALL, 2, 1) == {0: {0, 1}, 1: {0, 1}}
    assert choose_routes(standings(camps), ALL, 1, 1) == {}


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_routes_keep_to_the_limit_and_to_trained_subsets_that_gain(seed, most):
    random = np.random.default_rng(seed)
    subsets = {tuple(np.flatnonzero(random.random(4) < 0.5).tolist()) for _ in range(8)}
    table = {s: random.normal(0, 0.01, 4).tolist() for s in subsets if 0 < len(s) < 4}
    routes = choose_routes(standings(table), ALL, most, 1)
    assert len({routes.get(d, ALL) for d in ALL}) <= most
    assert all(d in own and table[tuple(sorted(own))][d] > 0 for d, own in routes.items())
    backwards = dict(reversed(table.items()))
    assert choose_routes(standings(backwards), ALL, most, 1) == routes
