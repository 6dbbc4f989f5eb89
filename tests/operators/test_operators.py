"""Each compiled operator against its plain form, in values and gradients."""

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from sdsp.operators.compiling import compiled
from sdsp.operators.lookup import lookup
from sdsp.operators.mixing import mix
from sdsp.operators.reconstruction_error import reconstruction_error
from sdsp.operators.segments import Segments

pytest.importorskip("numba")
widths = st.integers(1, 19)
every_domain = st.lists(st.integers(1, 70), min_size=1, max_size=5)
some_domains = st.lists(st.sampled_from([0, 1, 17, 70]), min_size=1, max_size=5).filter(any)
dtypes = st.sampled_from([torch.float32, torch.bfloat16])


def check(operator, *shapes, dtype=torch.float32):
    torch.manual_seed(0)
    inputs, results = [torch.randn(shape, requires_grad=True) for shape in shapes], []
    for wanted in (False, True):
        with compiled(wanted):
            result = operator(*inputs)
        weights = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
        gradients = torch.autograd.grad((result * weights).sum(), inputs, materialize_grads=True)
        results.append((result.float(), *gradients))
    assert result.grad_fn.name().startswith("_"), "the compiled form was not used"
    tolerance = 1e-5 if dtype == torch.float32 else 2e-2
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


@given(
    widths, st.integers(0, 3), st.lists(st.integers(1, 3), max_size=2), st.integers(0, 3), dtypes
)
def test_lookup(width, plain, slots, numbers, dtype):
    assume(plain or slots)
    ids = torch.cat([torch.randint(9, (50, plain)), torch.randint(-1, 3, (50, sum(slots)))], 1)
    columns, extra = [plain, *slots], torch.rand(50, numbers)
    check(lambda table: lookup(table, ids, columns, extra, dtype), (9, width), dtype=dtype)


@given(widths, st.integers(1, 5), st.integers(1, 99), dtypes)
def test_mix(width, experts, rows, dtype):
    shapes = (experts * width, rows), (experts, rows)
    check(lambda z, weights: mix(z.to(dtype), weights, width), *shapes, dtype=dtype)


@given(some_domains, widths, widths, st.booleans())
def test_product(counts, outputs, inputs, bias):
    check(Segments(counts).product, (len(counts), outputs, inputs + bias), (inputs, sum(counts)))


@given(every_domain, widths, widths)
def test_outer(counts, one, other):
    check(Segments(counts).outer, (one, sum(counts)), (other, sum(counts)))


@given(every_domain, widths, st.booleans())
def test_total_miss(counts, width, relu):
    truth, by = torch.rand(width, sum(counts)), Segments(counts)
    check(
        lambda guess, bias: reconstruction_error(guess, bias, relu, truth, by),
        truth.shape,
        truth.shape[1],
    )


def test_a_perfect_reconstruction_has_no_gradient():
    guess, bias = torch.ones(2, 3, requires_grad=True), torch.zeros(3)
    with compiled():
        reconstruction_error(guess, bias, True, torch.ones(2, 3), Segments([3])).backward()
    assert guess.grad.tolist() == [[0] * 3] * 2
