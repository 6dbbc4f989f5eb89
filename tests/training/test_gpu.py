"""What only a GPU has, and each kind of trial that the other GPU tests leave out."""

import gc
import weakref

import numpy as np
import pytest
import torch
from logs import COLUMNS, click_log
from news import SPEC, news_log
from support import TINY

from sdsp.config import ResourcesConfig
from sdsp.config.trial import FOLD
from sdsp.data.loading import load_dataset
from sdsp.models import Backbone
from sdsp.spec.loading import load_spec
from sdsp.trials.execution import Assignment, run_trials
from sdsp.trials.run import run_training

BRIEF = {"training.max_epochs": 2, "training.batch_size": 2048, "training.learning_rate": 0.003}
KINDS = [
    *({"model.backbone": name, "training.max_epochs": 1} for name in Backbone.registry),
    {"selection.method": "average", "training.objective": "gauc"},
    {"selection.method": "random", "training.averaging": 0.25},
    {"selection.method": "fixed", "selection.mask": {"small": []}},
    {"selection.method": "routed", "selection.routes": {"small": ["friend"]}},
    {"selection.method": "shield", "training.max_epochs": 1},
]


def outcomes(spec, gpu, more=None):
    checked = load_spec(spec)
    data = load_dataset(checked.settings())
    config = checked.trial_config(data.encoder.domains) | (more or {})
    return [list(run_training(config, data, device))[-1].outcome for device in ("cpu", gpu)]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: next(iter(kind.values())))
def test_a_trial_ends_on_a_gpu_as_on_a_cpu(kind, gpu):
    here, there = outcomes(TINY | BRIEF | kind, gpu)
    assert there.test.overall["logloss"] == pytest.approx(here.test.overall["logloss"], abs=0.02)


def test_every_kind_of_column_and_graded_targets_train_on_a_gpu(gpu):
    log = click_log().eval("click = 1 + 3 * click + item_id % 2")
    ratings = {"data.path": log, "data.positive_above": 3, "training.grading": 2}
    here, there = outcomes(COLUMNS | BRIEF | ratings, gpu)
    assert there.objective == pytest.approx(here.objective, abs=0.01)


@pytest.mark.parametrize("method", ["none", "shield"])
def test_a_history_trains_on_a_gpu(gpu, method):
    spec = SPEC | {"data.path": news_log(), "data.refresh": "0s", "selection.method": method}
    here, there = outcomes(spec | {"training.max_epochs": 1}, gpu)
    assert there.objective == pytest.approx(here.objective, abs=0.02)


def test_a_lone_domain_of_a_fold_is_judged_and_swapped_on_a_gpu(gpu):
    alone = {"training.domains": ["other"], "training.checkpoint": "per_domain"}
    here, there = outcomes(TINY | BRIEF | alone, gpu, {FOLD: [0, 5]})
    np.testing.assert_allclose(there.swaps.skills, here.swaps.skills, atol=0.02)
    assert there.fold.rows == here.fold.rows


@pytest.mark.parametrize("rate", [0.003, 1e30], ids=["finished", "diverged"])
def test_a_gpus_graph_is_freed_with_its_stack_and_not_by_a_later_collection(
    data, gpu, rate, monkeypatch, request
):
    """Until then it would keep its memory, and a collection during a capture would break that."""
    graphs = weakref.WeakSet()

    class Counted(torch.cuda.CUDAGraph):
        def replay(self):
            graphs.add(self)
            super().replay()

    specs = [
        load_spec(TINY, {"training.learning_rate": rate, "training.max_epochs": n}) for n in (1, 2)
    ]
    trials = {n: Assignment(n, s.trial_config(data.encoder.domains)) for n, s in enumerate(specs)}
    request.addfinalizer(gc.enable)
    gc.disable()
    with monkeypatch.context() as patched:
        patched.setattr(torch.cuda, "CUDAGraph", Counted)
        alive = [len(graphs) for _ in run_trials(trials, data, gpu, ResourcesConfig(stack=2))]
    assert (max(alive), len(graphs)) == (1, 0)
