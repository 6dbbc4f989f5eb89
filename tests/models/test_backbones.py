"""One contract over every backbone in sdsp/models."""

import numpy as np
import pytest
import torch
from support import click_config, reports_of, train, untimed

from sdsp.models import Backbone
from sdsp.models.backbone import experts_per_domain
from sdsp.models.network import Network, Shape
from sdsp.selection.methods.sdsp import Sdsp
from sdsp.spec.keys import is_maskable

SHAPE, COUNTS, CPU = Shape([7, 5], 1, 3), [3, 4, 2], torch.device("cpu")
SELECTED = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 1]], bool)
SHAPES = {
    "movielens": Shape([6040, 3706, 2, 21, 3439, 18], 1, 3),
    "amazon": Shape([10, 10], 0, 3),
    "douban": Shape([10] * 4, 0, 3),
}
every_backbone = pytest.mark.parametrize("name", Backbone.registry)
MASKABLE = ["mmoe", "ple", "sar-net", "m2m", "m3oe"]
WITHOUT_AGE = {"numbers": False}
# Besides the embeddings, on MovieLens, Amazon and Douban.
SIZES = [
    ("shared-bottom", {}, (15_971, 7651, 11_747)),
    ("mmoe", {}, (6021, 2316, 4140)),
    ("ple", {"experts": 1}, (12_293, 4428, 8300)),
    ("ple", {}, (16_017, 5682, 10_770)),
    ("star", {}, (97_011, 61_131, 78_795)),
    ("sar-net", WITHOUT_AGE | {"experts": 8}, (27_595, 10_443, 19_019)),
    ("sar-net", WITHOUT_AGE, (18_390, 7318, 12_854)),
    ("adasparse", WITHOUT_AGE, (18_705, 7441, 12_049)),
    ("adaptdhm", WITHOUT_AGE, (45_876, 29_492, 37_684)),
    ("m2m", WITHOUT_AGE | {"experts": 4}, (357_953, 96_577, 202_689)),
    ("ppnet", {}, (218_067, 149_427, 183_219)),
    ("epnet", {}, (20_710, 2705, 9457)),
    ("epnet", {"deep_head": True}, (43_973, 17_713, 28_529)),
    ("hamur", {}, (276_734, 222_654, 249_278)),
    ("m3oe", {"experts": 4}, (84_209, 46_769, 65_201)),
]


def build(name, seed=0, gate="released", **options):
    torch.manual_seed(seed)
    settings = {"model.backbone": name, "selection.gate": gate}
    network = Network(click_config(settings | {f"model.{k}": v for k, v in options.items()}), SHAPE)
    torch.nn.init.normal_(network.features.table)
    network.mask.select(SELECTED, CPU)
    network(*batch(), COUNTS)  # in training, so that running statistics move
    return network.eval()


def batch():
    generator = torch.Generator().manual_seed(1)
    return torch.randint(5, (9, 2), generator=generator), torch.rand(9, 1, generator=generator)


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(("name", "options", "expected"), SIZES)
def test_parameter_counts_are_the_papers(name, options, expected):
    settings = {"model.backbone": name} | {f"model.{k}": v for k, v in options.items()}
    for shape, count in zip(SHAPES.values(), expected, strict=True):
        network = Network(click_config(settings), shape)
        assert size(network.backbone) == count
        assert size(network.features) == 16 * sum(shape.table_sizes)


def test_prototypes_add_what_the_paper_says():
    assert size(Sdsp().new_measure([863, 1619, 1614], signed=False)) == 86_046


def test_these_are_all_the_backbones():
    assert {name for name, _, _ in SIZES} == set(Backbone.registry)
    assert set(filter(is_maskable, Backbone.registry)) == set(MASKABLE)


def test_the_wider_amazon_model_has_the_papers_size():
    settings = {"model.backbone": "mmoe", "model.expert_width": 32, "model.tower_width": 16}
    assert size(Network(click_config(settings), SHAPES["amazon"]).backbone) + 86_046 == 91_146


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


@every_backbone
def test_a_seed_fixes_the_model_and_scoring_changes_nothing(name):
    network = build(name)
    before = network.snapshot()
    network(*batch(), COUNTS)
    torch.testing.assert_close(network.snapshot(), before, rtol=0, atol=0)
    torch.testing.assert_close(build(name).snapshot(), before, rtol=0, atol=0)


@every_backbone
@pytest.mark.parametrize("counts", [COUNTS, [8, 0, 1], [0, 9, 0], [0, 0, 1]])
def test_any_batch_gives_every_field_a_finite_gradient(name, counts):
    network, (ids, numbers) = build(name).train(), batch()
    network(ids[: sum(counts)], numbers[: sum(counts)], counts).logits.square().sum().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in network.parameters())
    assert all(field.any() for field in network.features.table.grad.split([7, 5]))


@pytest.mark.slow
@every_backbone
def test_it_learns_and_resumes_exactly(name, data):
    method = "sdsp" if name in MASKABLE else "none"
    changes = {"model.backbone": name, "selection.method": method, "training.max_epochs": 4}
    changes |= {"training.batch_size": 256, "training.learning_rate": 0.01}
    if name == "m2m":  # its Transformer needs some hundred steps to get going
        changes |= {"training.max_epochs": 8, "training.learning_rate": 1e-3}
    reports = reports_of(data, changes, checkpoint_seconds=0)
    assert reports[-1].outcome.objective > 0.62
    assert (reports[-1].validation.distances is not None) == (name in MASKABLE)
    (resumed,) = reports_of(data, changes, checkpoint=reports[-2].checkpoint)
    assert untimed([resumed.validation]) == untimed([reports[-1].validation])


@every_backbone
def test_on_a_gpu_it_trains_and_scores_as_on_a_cpu(name, gpu):
    network = build(name)
    expected, moved = network(*batch(), COUNTS).logits, [part.to(gpu) for part in batch()]
    network.to(gpu).mask.select(SELECTED, torch.device(gpu))
    torch.testing.assert_close(network(*moved, COUNTS).logits.cpu(), expected, rtol=1e-3, atol=1e-3)
    network.train()(*moved, COUNTS).logits.square().sum().backward()
    assert network.features.table.grad.isfinite().all()


@pytest.mark.slow
def test_m2m_scores_one_domain_as_it_trained_it(data):
    alone = {"model.backbone": "m2m", "selection.method": "none", "training.domains": ["other"]}
    history, _ = train(data, alone | {"training.learning_rate": 1e-3, "training.batch_size": 256})
    assert max(point.scores.overall["logloss"] for point in history) < 1


def test_adaptdhm_routes_by_centres_that_all_but_coincide():
    backbone, z = build("adaptdhm").backbone, torch.randn(500, 49)
    backbone.centres = backbone.centres[0] + 1e-8 * torch.randn(3, 49)
    exact = (z.double() @ backbone.centres.double().T).argmax(1)
    assert torch.equal(backbone.nearest(z).flatten(), exact)


def experts_of_domain_1(backbone, name):
    """Biases that reach them and nothing else, given model.experts=[1, 2, 1]."""
    if name == "m3oe":
        return [
            own[1].bias for own in (backbone.shared[1], backbone.shared[2], backbone.specific[1])
        ]
    if name in ("mmoe", "ple"):
        return [backbone.mix.shared.detach()[16:48, -1]]
    layer = {"sar-net": "shared.affine", "m2m": "experts.1"}[name]
    return [backbone.get_submodule(layer).bias[16:48]]


@pytest.mark.parametrize("name", MASKABLE)
@pytest.mark.parametrize("gate", ["logit", "released", "paper"])
def test_a_masked_expert_has_no_effect(name, gate):
    network = build(name, gate=gate, experts=[1, 2, 1])
    before = network(*batch(), COUNTS).logits.split(COUNTS)
    with torch.no_grad():
        for bias in experts_of_domain_1(network.backbone, name):
            bias += 1
    after = network(*batch(), COUNTS).logits.split(COUNTS)
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True, False, False]


@pytest.mark.parametrize(("name", "private"), [("mmoe", 0), ("ple", 2)])
def test_scores_and_gradients_match_the_equations_row_by_row(name, private):
    network, (ids, numbers) = build(name), batch()
    mix, table = network.backbone.mix, network.features.table

    def affine(layer, x):
        return layer[:, :-1] @ x + layer[:, -1]

    def plain(row, d):
        x = torch.cat([table[ids[row, 0]], table[7 + ids[row, 1]], numbers[row]])
        own = affine(mix.own[d], x)
        experts = torch.cat([own[private + 3 :], affine(mix.shared, x)]).relu().view(-1, 16)
        gate = own[: private + 3].softmax(0)
        if not SELECTED[d].all():
            allowed = torch.tensor([True] * private + SELECTED[d].tolist())
            gate = gate.masked_fill(~allowed, -torch.inf).softmax(0)
        towers = network.backbone.towers
        return affine(towers.output[d], affine(towers.hidden[d], gate @ experts).relu())

    expected = torch.cat([plain(row, d) for row, d in enumerate(np.repeat(range(3), COUNTS))])
    logits = network(ids, numbers, COUNTS).logits
    torch.testing.assert_close(logits, expected)
    parameters = list(network.parameters())
    gradients = [torch.autograd.grad(y.square().sum(), parameters) for y in (logits, expected)]
    torch.testing.assert_close(*gradients)
