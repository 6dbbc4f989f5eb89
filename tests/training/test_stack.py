"""Stacked trials against the same trials trained one by one."""

from contextlib import closing

import numpy as np
import pytest
import torch
from news import SPEC, news_log
from scripted_plans import oracling, searching
from support import ORACLE, RATES, TINY

from sdsp.config import ResourcesConfig
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.training.loop import Training
from sdsp.training.stack import Stack, same_shape
from sdsp.trials.execution import Assignment, run_trial, run_trials

STACKING = ResourcesConfig(stack=4, checkpoint_seconds=0)
GENTLE = {"training.max_epochs": 4, "training.learning_rate": 0.005}  # so that rounding stays small
VARIANTS = [
    {},
    {"training.seed": 2, "training.max_epochs": 3, "selection.gamma": 1e-3},
    {"training.learning_rate": 0.002, "training.l2": 1e-3, "training.validation_interval": 0.7},
    {"training.seed": 3, "training.patience": 0.5, "training.learning_rate": 1e-9},
]


def assignments(data, common=None, variants=VARIANTS):
    specs = [load_spec(TINY | GENTLE | (common or {}) | v) for v in variants]
    return {n: Assignment(n, s.trial_config(data.encoder.domains)) for n, s in enumerate(specs)}


def stacked(trials, data, device="cpu"):
    messages = {number: [] for number in trials}
    for together in run_trials(trials, data, device, STACKING):
        for number, message in together:
            messages[number].append(message)
    return messages


def assert_same(ours, theirs, tolerance=1e-3):
    for (one, _), (other, _) in zip(ours, theirs, strict=True):
        a, b = one.validation, other.validation
        assert (a.epoch, a.selected, a.selections) == (b.epoch, b.selected, b.selections)
        assert (a.train_loss, a.objective) == pytest.approx(
            (b.train_loss, b.objective), abs=tolerance
        )
        distances = [np.array(own.distances, float) for own in (a, b)]
        np.testing.assert_allclose(*distances, rtol=0.05, atol=1e-3)
    assert one.outcome.best_points == other.outcome.best_points
    np.testing.assert_allclose(one.test_logits, other.test_logits, atol=50 * tolerance)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else "cpu"


@pytest.mark.slow
@pytest.mark.parametrize(
    "common",
    [
        {},
        {"training.averaging": 0.25, "training.embedding_l2": 1e-4}
        | {"model.cross_fields": ["user", "item"], "model.cross_history": 4},
        {"model.backbone": "ple", "selection.detach": False, "selection.gate": "logit"},
        {"training.domains": ["small", "other"], "training.checkpoint": "per_domain"},
    ],
    ids=str,
)
def test_each_trains_and_stops_as_it_would_alone(data, common, device):
    trials = assignments(data, common)
    together = stacked(dict(trials), data, device)
    for number, trial in trials.items():
        assert_same(together[number], list(run_trial(trial, data, device, STACKING)))
    assert len({len(own) for own in together.values()}) > 2
    assert together[0][0].worker["stack"] == "4"


def test_histories_and_hidden_ids_stack_too(device):
    spec = load_spec(SPEC | {"data.path": news_log(), "training.max_epochs": 1})
    data = load_dataset(spec.settings())
    config = spec.trial_config(data.encoder.domains)
    trials = {seed: Assignment(seed, config | {"training.seed": seed}) for seed in (1, 2)}
    for number, messages in stacked(dict(trials), data, device).items():
        assert_same(messages, list(run_trial(trials[number], data, device, STACKING)))


def test_each_has_its_own_mask(data):
    masks = [{"small": []}, {"friend": ["small"], "other": []}, {"other": ["friend"]}]
    trials = assignments(
        data, {"selection.method": "fixed"}, [{"selection.mask": m} for m in masks]
    )
    for number, messages in stacked(dict(trials), data).items():
        assert_same(messages, list(run_trial(trials[number], data, "cpu", STACKING)))


def test_one_step_agrees_closely(data):
    def trainings():
        return [Training(t.config, data, torch.device("cpu")) for t in assignments(data).values()]

    alone, together = trainings(), trainings()
    losses = torch.stack([training.train_steps(1) for training in alone])
    torch.testing.assert_close(Stack(together).train_steps(1), losses)
    for one, other in zip(alone, together, strict=True):
        torch.testing.assert_close(one.optimizer.means, other.optimizer.means, rtol=1e-5, atol=1e-8)


def test_one_that_diverges_or_is_stopped_leaves_the_others_alone(data):
    trials = assignments(
        data, variants=[{}, {"training.learning_rate": 1e30}, {"training.seed": 5}]
    )
    alone, seen = list(run_trial(trials[0], data, "cpu", STACKING)), {0: [], 1: [], 2: []}
    for together in run_trials(trials, data, "cpu", STACKING):
        for number, message in together:
            seen[number].append(message)
        trials.pop(2, None)
    assert_same(seen[0], alone)
    assert ([message.diverged for message in seen[1]], len(seen[2])) == ([True], 1)


@pytest.mark.slow
def test_checkpoints_from_different_moments_go_on_together(data):
    trials = assignments(data, variants=VARIANTS[:3])
    whole = stacked(dict(trials), data)
    saved = {n: t._replace(checkpoint=whole[n][n].report.checkpoint) for n, t in trials.items()}
    for number, rest in stacked(saved, data).items():
        assert_same(rest, whole[number][number + 1 :], tolerance=1e-5)


def test_a_step_never_reads_a_value_back(data, monkeypatch):
    """That would make a GPU wait, and cannot be part of a CUDA graph."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            used.add(operator.__name__.partition(".")[0])
            return operator(*arguments, **(options or {}))

    trainings = [Training(t.config, data, torch.device("cpu")) for t in assignments(data).values()]
    stack, used = Stack(trainings), set()
    stack.train_steps(1)
    with Recording():
        stack._descend()
    assert "_fused_adam_" in used
    assert not used & {"_local_scalar_dense", "nonzero", "lift_fresh", "equal", "masked_select"}


def test_other_backbones_train_one_at_a_time(data, tmp_path):
    with searching(tmp_path, TINY | RATES | {"model.backbone": "m3oe"}) as plan:
        assert plan.has_work()
        (trial,) = plan.start_stack(4)
    with closing(run_trials({0: trial}, data, "cpu", STACKING)) as messages:
        assert "stack" not in next(messages)[0][1].worker


def test_a_search_draws_a_stack_of_one_shape_within_its_budget(tmp_path):
    space = RATES | {"search.space.model.experts": [3, 4, 5], "search.trials": 10}
    with searching(tmp_path, TINY | space) as plan:
        stacks = [plan.start_stack(4) for _ in range(3) if plan.has_work()]
    assert list(map(len, stacks)) == [4, 4, 2]
    for stack in stacks:
        assert all(same_shape(trial.config, stack[0].config) for trial in stack)
        assert len({trial.config["training.learning_rate"] for trial in stack}) == len(stack)


def test_an_oracle_stacks_the_seeds_of_a_subset(tmp_path):
    with oracling(tmp_path, ORACLE | {"oracle.seeds": 3, "oracle.folds": 0}) as (plan, _):
        while plan.has_work():
            assert sorted(t.config["training.seed"] for t in plan.start_stack(8)) == [1, 2, 3]
        assert plan.running == len(plan.trials) == 24
