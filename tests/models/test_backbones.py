"""One contract over every backbone in sdsp/models."""

import numpy as np
import pytest
import torch

from sdsp.config import SelectionConfig
from sdsp.models import backbones
from sdsp.models.backbone import experts_per_domain
from sdsp.models.network import Network, Shape
from sdsp.selection.prototypes import Prototypes

SHAPE, COUNTS, CPU = Shape([7, 5], 1, 3), [3, 4, 2], torch.device("cpu")
SELECTED = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 1]], bool)
SHAPES = {
    "movielens": Shape([6040, 3706, 2, 21, 3439, 18], 1, 3),
    "amazon": Shape([10, 10], 0, 3),
    "douban": Shape([10] * 4, 0, 3),
}
every_backbone = pytest.mark.parametrize("name", backbones())


def build(name, seed=0, **options):
    torch.manual_seed(seed)
    settings = {"model.backbone": name, "selection.gate": "released"}
    network = Network(settings | {f"model.{k}": v for k, v in options.items()}, SHAPE)
    torch.nn.init.normal_(network.features.table)
    network.mask.select(SELECTED, CPU)
    return network.eval()


def batch():
    generator = torch.Generator().manual_seed(1)
    return torch.randint(5, (9, 2), generator=generator), torch.rand(9, 1, generator=generator)


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("name", "experts", "prototypes", "expected"),
    [
        ("mmoe", 3, False, {"movielens": 6021, "amazon": 2316, "douban": 4140}),
        ("ple", 1, False, {"movielens": 12_293, "amazon": 4428, "douban": 8300}),
        ("ple", 3, False, {"movielens": 16_017, "amazon": 5682, "douban": 10_770}),
        ("mmoe", 3, True, {"movielens": 92_067, "douban": 90_186}),
        ("ple", 3, True, {"movielens": 102_063, "amazon": 91_728, "douban": 96_816}),
    ],
)
def test_parameter_counts_are_the_papers(name, experts, prototypes, expected):
    extra = size(Prototypes(SelectionConfig(), [863, 1619, 1614])) if prototypes else 0
    for data, count in expected.items():
        network = Network({"model.backbone": name, "model.experts": experts}, SHAPES[data])
        assert size(network.backbone) + extra == count
        assert size(network.features) == 16 * sum(SHAPES[data].table_sizes)


def test_the_wider_amazon_model_has_the_papers_size():
    settings = {"model.backbone": "mmoe", "model.expert_width": 32, "model.tower_width": 16}
    assert size(Network(settings, SHAPES["amazon"]).backbone) + 86_046 == 91_146


def test_a_total_is_spread_over_the_domains():
    assert experts_per_domain(4, 3) == [2, 1, 1]
    assert experts_per_domain(None, 5) == [1] * 5
    assert experts_per_domain([1, 3], 2) == [1, 3]


@every_backbone
def test_a_rows_score_does_not_depend_on_its_batch(name):
    network, (ids, numbers) = build(name), batch()
    together = network(ids, numbers, COUNTS).logits
    for row, domain in enumerate(np.repeat(range(3), COUNTS)):
        alone = network(ids[[row]], numbers[[row]], np.eye(3, dtype=int)[domain].tolist()).logits
        torch.testing.assert_close(alone[0], together[row])


@every_backbone
def test_a_snapshot_restores_weights_and_mask(name):
    saved, other = build(name), build(name, seed=1)
    other.mask.select(np.eye(3, dtype=bool), CPU)
    assert not torch.equal(other(*batch(), COUNTS).logits, saved(*batch(), COUNTS).logits)
    other.restore(saved.snapshot())
    assert torch.equal(other(*batch(), COUNTS).logits, saved(*batch(), COUNTS).logits)


@pytest.mark.parametrize("name", ["mmoe", "ple"])
def test_a_masked_expert_has_no_effect(name):
    network = build(name, experts=[1, 2, 1])
    before = network(*batch(), COUNTS).logits.split(COUNTS)
    with torch.no_grad():
        network.backbone.mix.shared.bias[16:48] += 1  # both experts of domain 1
    after = network(*batch(), COUNTS).logits.split(COUNTS)
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True, False, False]


@pytest.mark.parametrize(("name", "private"), [("mmoe", 0), ("ple", 2)])
def test_scores_and_gradients_match_the_equations_row_by_row(name, private):
    network, (ids, numbers) = build(name), batch()
    mix, table = network.backbone.mix, network.features.table

    def affine(layer, x):
        return layer.weight @ x + layer.bias[:, 0]

    def plain(row, d):
        x = torch.cat([table[ids[row, 0]], table[7 + ids[row, 1]], numbers[row]])
        own = affine(mix.own[d], x)
        experts = torch.cat([own[private + 3 :], affine(mix.shared, x)]).relu().view(-1, 16)
        gate = own[: private + 3].softmax(0)
        if not SELECTED[d].all():
            allowed = torch.tensor([True] * private + SELECTED[d].tolist())
            gate = gate.masked_fill(~allowed, -torch.inf).softmax(0)
        tower = network.backbone.towers[d]
        return affine(tower.output, affine(tower.hidden, gate @ experts).relu())

    expected = torch.cat([plain(row, d) for row, d in enumerate(np.repeat(range(3), COUNTS))])
    logits = network(ids, numbers, COUNTS).logits
    torch.testing.assert_close(logits, expected)
    parameters = list(network.parameters())
    gradients = [torch.autograd.grad(y.square().sum(), parameters) for y in (logits, expected)]
    torch.testing.assert_close(*gradients)
