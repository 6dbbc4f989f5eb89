import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from sdsp.selection.likeness import Likeness
from sdsp.training.results import Swaps


def likeness(worlds, seed=0, across=0.0, unknown=(), rows=None):
    """Larger domains have better models, and are scored more precisely."""
    random, size = np.random.default_rng(seed), len(worlds)
    rows = random.choice([1000, 2000, 4000], size) if rows is None else np.array(rows)
    skills = np.where(np.equal.outer(worlds, worlds), 1, across) * 0.3 * rows / (rows + 1500)
    errors = 1 / rows**0.5
    swaps = [
        [
            Swaps(
                [
                    None if d in unknown else own
                    for d, own in enumerate(random.normal(column, errors))
                ],
                errors.tolist(),
            )
            for _ in range(5)
        ]
        for column in skills.T
    ]
    return Likeness(swaps, list(range(size)), rows)


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(10, 40), st.sampled_from([-1, 0, 0.4]))
def test_it_finds_the_worlds_and_how_many_there_are(seed, count, size, across):
    worlds = np.arange(size) % count
    assert adjusted_rand_score(worlds, likeness(worlds, seed, across).clusters) == 1


def test_a_domain_that_cannot_be_scored_joins_the_largest_cluster():
    found = likeness([0, 0, 1, 1, 1, 0], unknown=[5], rows=[2000] * 6).clusters
    assert found[5] == found[2] != found[0]
    assert len(set(likeness([0, 1], unknown=[0, 1]).clusters)) == 1


def test_like_sources_help_and_others_hurt_the_more_the_larger_they_are():
    found = likeness([0, 0, 0, 1, 1], rows=[2000, 1000, 8000, 1000, 8000])
    gains = [found.gains(np.tile(np.arange(5) == source, (5, 1)))[0] for source in range(5)]
    assert gains[4] < gains[3] < gains[0] == 0 < gains[1] < gains[2]


def test_only_a_domain_that_is_unlike_the_others_is_suspected():
    assert likeness([0, 0, 1, 0]).suspect == 2
    assert likeness([0, 0, 0, 0]).suspect is None
