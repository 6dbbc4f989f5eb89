import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sdsp.training.sampler import QuotaSampler, quotas_for

sizes = st.lists(st.integers(1, 3000), min_size=2, max_size=12)


def test_movielens_quotas():
    assert quotas_for([168_540, 316_372, 315_255], 4096) == [863, 1619, 1614]


def test_a_rare_domain_gets_a_row_at_the_cost_of_the_largest():
    assert quotas_for([1, 1, 9998], 100) == [1, 1, 98]


@given(sizes, st.integers(12, 5000))
def test_quotas_fill_the_batch_in_proportion(sizes, batch_size):
    quotas = np.array(quotas_for(sizes, batch_size))
    exact = np.array(sizes) / sum(sizes) * min(batch_size, sum(sizes))
    assert quotas.sum() == min(batch_size, sum(sizes))
    assert quotas.min() >= 1
    assert (quotas <= np.ceil(exact)).all()
    if exact.min() >= 1:
        assert (quotas >= np.floor(exact)).all()


@given(sizes, st.integers(64, 5000))
def test_each_domain_is_a_slice_and_two_epochs_see_every_row(sizes, batch_size):
    sampler = QuotaSampler(sizes, batch_size, np.random.SeedSequence(0))
    batches = sampler.take(2 * sampler.steps_per_epoch)
    domain_of_row = np.repeat(np.arange(len(sizes)), sizes)
    assert (domain_of_row[batches] == np.repeat(np.arange(len(sizes)), sampler.quotas)).all()
    assert len(np.unique(batches)) == sum(sizes)


def test_batches_do_not_depend_on_how_they_are_taken():
    whole, pieces = (QuotaSampler([50, 70], 16, np.random.SeedSequence(3)) for _ in range(2))
    assert (whole.take(30) == np.concatenate([pieces.take(n) for n in (1, 17, 12)])).all()
