"""What a large training does to save time, tried on small ones."""

from contextlib import closing

import numpy as np
import pytest
import torch
from support import click_config, reports_of, tiny_data, untimed

from sdsp.config import ResourcesConfig
from sdsp.models import Backbone
from sdsp.models.network import Network, Shape
from sdsp.operators.compiling import compiled
from sdsp.selection.prototypes import Prototypes
from sdsp.training import approximations
from sdsp.training.optimizer import Adam
from sdsp.trials.execution import Assignment, run_trial

lazy_adam = pytest.importorskip("sdsp.training.lazy_adam")
APPROXIMATE = {"training.exact": False}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(approximations, "ROWS_WORTH_COMPILING", 0)
    monkeypatch.setattr(approximations, "LARGE_TABLE", 0)
    monkeypatch.setattr(approximations, "has_bfloat16", lambda: True)


@pytest.mark.parametrize("name", Backbone.registry)
@pytest.mark.parametrize("slots", [(), (2,)])
def test_a_compiled_step_agrees_with_a_plain_one(name, slots):
    torch.manual_seed(0)
    settings = {"model.backbone": name, "selection.gate": "released"}
    network = Network(click_config(settings), Shape([7, 5, 6], 1, 3, slots))
    torch.nn.init.normal_(network.features.table)
    network.mask.select(np.tri(3, dtype=bool), torch.device("cpu"))
    ids, numbers = torch.randint(5, (90, 3 + len(slots))).int(), torch.rand(90, 1)
    ids[::2, 3:] = -1
    start, results = network.snapshot(), []
    for wanted in (False, True):
        network.restore(start)
        torch.manual_seed(1)
        with compiled(wanted):
            logits = network(ids, numbers, [20, 30, 40]).logits
        parameters = list(network.parameters())
        gradients = torch.autograd.grad(logits.square().mean(), parameters, materialize_grads=True)
        results.append((logits, *gradients))
    torch.testing.assert_close(*results, rtol=1e-5, atol=1e-5)


def test_without_numba_it_trains_in_plain_torch(data, large, monkeypatch):
    monkeypatch.setattr(approximations, "can_compile", lambda: False)
    without = reports_of(data, APPROXIMATE)[-1]
    monkeypatch.undo()
    assert without.outcome == reports_of(data)[-1].outcome


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"training.batch_size": 8}, "bfloat16, lazy embeddings, fewer prototype steps"),
        ({"model.backbone": "star", "selection.method": "none"}, "none"),
        ({"selection.detach": False}, "bfloat16"),
        ({"training.exact": True}, "none"),
    ],
)
def test_a_trial_records_its_shortcuts(data, large, changes, expected):
    config = click_config({"training.validation_interval": 0.01} | APPROXIMATE | changes)
    with closing(run_trial(Assignment(0, config), data, "cpu", ResourcesConfig())) as messages:
        assert next(messages).worker["shortcuts"] == expected


def test_exact_takes_no_shortcut(data, request):
    (plain, *_) = reports_of(data, {"training.max_epochs": 2})
    request.getfixturevalue("large")
    (exact, *_) = reports_of(data, {"training.max_epochs": 2})
    (quick, *_) = reports_of(data, {"training.max_epochs": 2} | APPROXIMATE)
    loss = pytest.approx(plain.validation.train_loss, rel=1e-6)
    assert exact.validation.train_loss == loss != quick.validation.train_loss
    np.testing.assert_allclose(exact.validation.distances, plain.validation.distances, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model.backbone": "shared-bottom", "selection.method": "none"},
        {
            "training.averaging": 0.25,
            "model.cross_fields": ["user", "item"],
            "model.cross_history": 4,
        },
    ],
)
def test_with_every_shortcut_it_learns_as_much_and_resumes_exactly(large, changes):
    data = tiny_data(users=2000)
    changes = changes | {"training.batch_size": 128, "training.learning_rate": 0.01}
    exact = reports_of(data, changes)[-1]
    quick = reports_of(data, changes | APPROXIMATE, checkpoint_seconds=0)
    assert sum(data.encoder.schema.table_sizes) > 12 * 128  # so that it is updated lazily
    assert quick[-1].outcome.objective == pytest.approx(exact.outcome.objective, abs=0.02)
    rest = reports_of(data, changes | APPROXIMATE, checkpoint=quick[1].checkpoint)
    assert untimed(r.validation for r in rest) == untimed(r.validation for r in quick[2:])
    assert rest[-1].model == quick[-1].model


@pytest.mark.parametrize(("detach", "expected"), [(True, 10 + 12), (False, 57)])
def test_prototypes_skip_batches_only_if_the_network_cannot_tell(
    data, large, monkeypatch, detach, expected
):
    calls, forward = [], Prototypes.forward
    monkeypatch.setattr(Prototypes, "forward", lambda *given: calls.append(1) or forward(*given))
    changes = {"training.batch_size": 128, "training.max_epochs": 1, "selection.detach": detach}
    reports_of(data, changes | APPROXIMATE)
    assert len(calls) == expected


def trained_table(lazily, rate, l2, steps=600):
    """Rows that are pulled towards targets: the first ones at most steps, the last ones rarely."""
    torch.manual_seed(0)
    features = Network(click_config(), Shape([300], 0, 1)).features
    targets, adam = torch.randn(300, 16) * 0.3, Adam([features.table], rate, l2)
    batches = torch.multinomial(1 / torch.arange(1.0, 301), steps * 8, True).int().view(-1, 8, 1)
    lazy = lazy_adam.LazyAdam(features, adam) if lazily else None
    for half in batches.chunk(2):
        with lazy.training() if lazy else compiled():
            for ids in half:
                misses = features(ids, torch.empty(8, 0)) - targets[ids.flatten().long()]
                adam.descend(misses.square().sum() * 1e-4)
    return features.table.detach()


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1e-4, 1e-3, 1e-2])
def test_lazy_rows_keep_the_effect_of_l2(rate):
    dense, lazy = (trained_table(lazily, rate, 1e-5) for lazily in (False, True))
    effect = (dense - trained_table(False, rate, 0)).norm()
    assert (lazy - dense).norm() < 0.1 * effect


def test_an_excerpt_embeds_bags_as_the_whole_table_does():
    features = Network(click_config(), Shape([50, 20], 0, 1, [3])).features
    ids = torch.cat([torch.randint(50, (40, 1)), torch.randint(-1, 4, (40, 3))], 1).int()
    whole = features(ids, torch.empty(40, 0))
    with lazy_adam.LazyAdam(features, Adam([features.table], 0.01, 1e-5)).training(), compiled():
        torch.testing.assert_close(features(ids, torch.empty(40, 0)), whole, rtol=1e-5, atol=1e-10)


def test_without_l2_lazy_rows_coast_on_their_momentum():
    dense, lazy = (trained_table(lazily, 1e-3, 0) for lazily in (False, True))
    assert (lazy - dense).norm() < 0.1 * dense.norm()


def test_a_backbone_may_embed_a_batch_twice():
    def table_after(times):
        torch.manual_seed(0)
        features = Network(click_config(), Shape([50], 0, 1)).features
        adam = Adam([features.table], 0.01, 1e-5)
        with lazy_adam.LazyAdam(features, adam).training(), compiled():
            for ids in torch.randint(50, (20, 8, 1)).int():
                embedded = sum(features(ids, torch.empty(8, 0)) for _ in range(times)) / times
                adam.descend((embedded - 1).square().sum())
        return features.table

    torch.testing.assert_close(table_after(2), table_after(1))
