import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import tiny_data, train, untimed

from sdsp.data.dataset import Split
from sdsp.errors import DivergedError


@pytest.mark.parametrize("method", ["sdsp", "average", "random", "none"])
@pytest.mark.parametrize("backbone", ["mmoe", "ple"])
def test_every_method_learns_on_every_backbone(data, backbone, method):
    history, last = train(data, {"model.backbone": backbone, "selection.method": method})
    masks = np.array([point.selected for point in history])
    assert last.outcome.test.overall["auc"] > 0.68
    assert masks[0].all()
    assert masks.diagonal(axis1=1, axis2=2).all()
    assert masks.all() == (method == "none")
    assert (history[-1].distances is not None) == (method in ("sdsp", "average"))


@pytest.mark.parametrize("domains", [2, 9])
def test_any_number_of_domains(domains):
    history, last = train(tiny_data({f"d{d}": (9000 // domains, "a") for d in range(domains)}))
    assert np.shape(history[-1].distances) == (domains, domains)
    assert last.outcome.objective > 0.68


def test_one_seed_fixes_everything_and_the_callers_state_is_kept(data):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    (first, saved), (again, saved_again) = train(data), train(data)
    assert untimed(first) == untimed(again)
    assert saved.model == saved_again.model
    assert untimed(train(data, {"training.seed": 2})[0]) != untimed(first)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


@pytest.mark.slow
def test_detached_prototypes_leave_the_backbone_alone_until_selection(data):
    def curve(changes):
        return [point.objective for point in train(data, {"selection.warmup": 99} | changes)[0]]

    assert curve({"selection.gamma": 1e-2}) == curve({"selection.method": "none"})
    assert curve({"selection.gamma": 1e-2, "selection.detach": False}) != curve({})


def test_test_rows_decide_nothing(data):
    test = data.splits["test"]
    flipped = replace(data, splits=data.splits | {"test": Split(test.rows, 1 - test.labels)})
    (history, last), (other_history, other) = train(data), train(flipped)
    assert untimed(history) == untimed(other_history)
    assert last.model == other.model
    assert other.outcome.test.overall["auc"] == pytest.approx(1 - last.outcome.test.overall["auc"])


NO_FLOOR = {"training.patience_steps": 0, "training.checkpoint": "overall"}


@pytest.mark.parametrize("patience", [2, 99])
def test_the_best_epoch_is_kept_whether_or_not_training_stops_early(data, patience):
    history, last = train(
        data, NO_FLOOR | {"training.patience": patience, "training.max_epochs": 14}
    )
    curve = [point.objective for point in history]
    best = curve.index(max(curve))
    assert len(curve) == min(14, best + 1 + patience) > best + 1
    assert last.outcome.best_points == [best] * 3
    assert last.outcome.validation.by_domain["auc"] == history[best].scores.by_domain["auc"]


def test_each_domain_can_keep_its_own_best_point(data):
    history, last = train(
        data, NO_FLOOR | {"training.checkpoint": "per_domain", "training.max_epochs": 30}
    )
    curves = np.array([point.scores.by_domain["auc"] for point in history])
    assert last.outcome.best_points == curves.argmax(0).tolist()
    assert len(set(last.outcome.best_points)) > 1
    assert last.outcome.validation.by_domain["auc"] == curves.max(0).tolist()
    assert len(history) == max(last.outcome.best_points) + 1 + 4


def test_a_tiny_domain_is_undefined_and_unreliable_but_trains():
    _, last = train(tiny_data({"rare": (3, "a"), "common": (5000, "a")}))
    assert last.outcome.validation.by_domain["auc"][0] is None
    assert last.outcome.unreliable == [0]


def test_divergence_is_an_error(data):
    with pytest.raises(DivergedError):
        train(data, {"training.learning_rate": 1e30})


@pytest.mark.parametrize("backbone", ["mmoe", "ple"])
def test_a_gpu_agrees_with_the_cpu(data, backbone, gpu):
    (cpu, on_cpu), (gpu, on_gpu) = (
        train(data, {"model.backbone": backbone}, d) for d in ("cpu", gpu)
    )
    assert gpu[0].train_loss == pytest.approx(cpu[0].train_loss, rel=1e-3)
    assert on_gpu.outcome.objective == pytest.approx(on_cpu.outcome.objective, abs=0.01)


@pytest.mark.slow
def test_training_loads_none_of_the_sweep_libraries():
    script = (
        "import sys, support; support.train(support.tiny_data());"
        "print({'ray', 'optuna', 'mlflow', 'pydantic'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert printed.strip() == b"set()"
