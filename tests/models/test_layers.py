"""Each shortcut in the layers against the plain form that it stands for."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from sdsp.models.dense import Dropout, PartitionedNorm, linear
from sdsp.models.m2m import _PerDomain
from sdsp.models.sar_net import _Experts
from sdsp.models.transformer import OneTokenTransformer


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_with_gradients(ours, plain, inputs, **tolerance):
    assert_close(ours, plain, **tolerance)
    weights = torch.randn_like(plain)
    gradients = [torch.autograd.grad((y * weights).mean(), inputs) for y in (ours, plain)]
    assert_close(*gradients, **tolerance)


@pytest.mark.parametrize("rows", [1, 300, 1001])
def test_a_convolution_gives_the_linear_map(rows):
    inputs = [torch.randn(*shape, requires_grad=True) for shape in ((97, rows), (64, 97), (64,))]
    x, weight, bias = inputs
    ours, plain = (f(x.T, weight / 10, bias) for f in (linear, functional.linear))
    assert_same_with_gradients(ours, plain, inputs)


def test_dropout_keeps_the_mean_and_drops_its_share():
    dropped = Dropout(0.2)(torch.ones(1001, 333))
    assert set(dropped.unique().tolist()) == {0, 1.25}
    assert (dropped == 0).float().mean(0).sub(0.2).abs().max() < 0.06
    assert dropped.mean().item() == pytest.approx(1, abs=0.003)


def test_a_partition_starts_from_its_first_batch_and_uses_that_for_one_row():
    norm, (first, second) = PartitionedNorm(3, 1e-6), torch.randn(2, 5, 3) * 4 + 7
    plain = torch.ones(3), torch.zeros(3)
    expected = (first - first.mean(0)) / first.std(0, correction=0)
    assert_close(norm(first, *plain), expected)
    assert_close(norm(first[:1], *plain), expected[:1])
    norm(second, *plain)
    assert_close(norm.mean, 0.9 * first.mean(0) + 0.1 * second.mean(0))


def test_one_token_needs_no_query_or_key():
    plain = nn.Transformer(32, 4, 2, 2, 16, batch_first=True).eval()
    ours = OneTokenTransformer(32).eval()
    for parameter in plain.parameters():
        nn.init.normal_(parameter, std=0.3)
    *encoder, encoder_norm = ours.encoder
    layers = [*plain.encoder.layers, *plain.decoder.layers]
    pairs = [(encoder_norm, plain.encoder.norm), (ours.norm, plain.decoder.norm)]
    for own, layer in zip([*encoder, *ours.decoder], layers, strict=True):
        pairs += [(own.feed_forward[0], layer.linear1), (own.feed_forward[-1], layer.linear2)]
        pairs += [(norm, getattr(layer, f"norm{n}")) for n, norm in enumerate(own.norms, 1)]
        for attention, name in zip(own.attentions, ["self_attn", "multihead_attn"], strict=False):
            whole = getattr(layer, name)
            value = {"weight": whole.in_proj_weight[64:], "bias": whole.in_proj_bias[64:]}
            attention.value.load_state_dict(value)
            pairs.append((attention.output, whole.out_proj))
    for own, theirs in pairs:
        own.load_state_dict(theirs.state_dict())
    x = torch.randn(6, 32, requires_grad=True)
    assert_same_with_gradients(ours(x), plain(x[:, None], x[:, None])[:, 0], [x])


def test_a_vector_per_domain_is_normalised_as_its_rows_would_be():
    layer, counts = _PerDomain(4, 5), torch.tensor([6, 0, 1, 3])
    vectors = torch.randn(4, 4, requires_grad=True)
    ours = layer(vectors, counts / 10).repeat_interleave(counts, 0)
    norm = nn.BatchNorm1d(5)
    plain = functional.leaky_relu(norm(layer.affine(vectors.repeat_interleave(counts, 0))), 0.1)
    assert_same_with_gradients(ours, plain, [vectors, layer.affine.weight], atol=1e-4, rtol=1e-4)


def test_experts_that_share_statistics_equal_those_with_a_norm_each():
    experts, x = _Experts(3, 6, 4), torch.randn(9, 6, requires_grad=True)
    nn.init.normal_(experts.scale), nn.init.normal_(experts.shift)
    weights, biases = experts.affine.weight.split(4), experts.affine.bias.split(4)
    each = [
        functional.linear(functional.batch_norm(x, None, None, scale[0], shift[0], True), w, b)
        for scale, shift, w, b in zip(experts.scale, experts.shift, weights, biases, strict=True)
    ]
    inputs = [x, *experts.parameters()]
    assert_same_with_gradients(experts(experts.standardise(x)), torch.stack(each, 1), inputs)
