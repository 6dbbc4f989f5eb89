import pytest
import torch
from support import reports_of, untimed

from sdsp.models.embeddings import Embeddings
from sdsp.selection import Measure

LONG = {"training.max_epochs": 9, "training.patience": 3, "selection.epsilon_decay": 0.7}


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"selection.method": "average", "training.checkpoint": "per_domain"},
        {"training.averaging": 0.25, "model.backbone": "m2m", "training.max_epochs": 5},
        {
            "training.averaging": 0.5,
            "model.cross_fields": ["user", "item"],
            "model.cross_history": 4,
        },
        {"selection.method": "random", "model.backbone": "ple"},
        {"selection.method": "none", "training.domains": ["small", "other"]},
        {"training.validation_interval": 0.3, "training.max_epochs": 3, "selection.detach": False},
    ],
    ids=str,
)
def test_from_any_checkpoint_it_ends_as_it_would_have(data, changes):
    *earlier, last = whole = reports_of(data, LONG | changes, checkpoint_seconds=0)
    for done, report in enumerate(earlier, start=1):
        rest = reports_of(data, LONG | changes, checkpoint=report.checkpoint)
        assert untimed(r.validation for r in rest) == untimed(r.validation for r in whole[done:])
        assert (rest[-1].outcome, rest[-1].model) == (last.outcome, last.model)
    assert len(earlier) > 3


def test_a_backbone_that_draws_random_numbers_goes_on_with_the_same_ones(data, monkeypatch):
    plain = Embeddings.forward

    def with_dropout(self, *inputs):
        return torch.dropout(plain(self, *inputs), 0.2, self.training)

    monkeypatch.setattr(Embeddings, "forward", with_dropout)
    whole = reports_of(data, checkpoint_seconds=0)
    assert reports_of(data, checkpoint=whole[1].checkpoint)[-1].outcome == whole[-1].outcome


def test_a_short_training_saves_none(data):
    assert not any(report.checkpoint for report in reports_of(data, checkpoint_seconds=600))


@pytest.mark.parametrize("devices", [("cuda:0", "cuda:0"), ("cuda:0", "cpu"), ("cpu", "cuda:0")])
def test_it_goes_on_with_or_on_a_gpu(data, devices, gpu):
    whole = reports_of(data, device=devices[0], checkpoint_seconds=0)
    rest = reports_of(data, device=devices[1], checkpoint=whole[2].checkpoint)
    assert rest[0].validation.train_loss == pytest.approx(whole[3].validation.train_loss, rel=1e-3)
    assert rest[-1].outcome.objective == pytest.approx(whole[-1].outcome.objective, abs=0.01)


def test_a_measure_whose_layers_are_named_as_the_prototypes_were_goes_on(data, monkeypatch):
    class Encoding(Measure):
        def __init__(self, quotas):
            super().__init__(quotas)
            self.encoders = torch.nn.ModuleList(torch.nn.Linear(quota, 2) for quota in quotas)

        def forward(self, hidden):
            points = [encode(h) for encode, h in zip(self.encoders, hidden, strict=True)]
            return points, 1e-4 * torch.stack(points).norm()

    monkeypatch.setitem(Measure.registry._classes, "encoding", Encoding)
    changes = {"selection.method": "custom", "selection.measure": "encoding"}
    whole = reports_of(data, changes, checkpoint_seconds=0)
    rest = reports_of(data, changes, checkpoint=whole[1].checkpoint)
    assert rest[-1].outcome == whole[-1].outcome
