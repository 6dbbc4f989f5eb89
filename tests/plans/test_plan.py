"""Checkpoints, lost workers and failures, on a real ledger."""

from contextlib import closing

import pytest
import torch
from scripted_plans import scripted, searching
from support import TINY, click_config, untimed

import sdsp
from sdsp.config import ResourcesConfig
from sdsp.plans.plan import MOST_LOSSES
from sdsp.training.loop import Training
from sdsp.trials.execution import Assignment, Failure, run_trial

LOST = Failure("The worker was lost.", lost=True)
EVERY_TIME = ResourcesConfig(checkpoint_seconds=0)


def work(plan, data, validations=99):
    assert plan.has_work()
    trial = plan.start()
    with closing(run_trial(trial, data, "cpu", EVERY_TIME)) as messages:
        for _ in range(validations):
            if not plan.receive(trial.number, next(messages)):
                break
    return trial


def test_a_trial_that_keeps_losing_workers_but_gets_further_ends_as_an_unbroken_one(tmp_path, data):
    with searching(tmp_path / "broken", TINY) as plan:
        for _ in range(MOST_LOSSES + 2):
            plan.receive(work(plan, data, validations=1).number, LOST)
        work(plan, data)
    ((broken,), (whole,)) = plan.trials, sdsp.train(TINY, out=tmp_path / "whole").records
    assert untimed(broken.record.history) == untimed(whole.record.history)
    assert (broken.record.outcome, plan.trained_now) == (whole.record.outcome, 1)
    assert len(plan.study.trials) == 1
    assert not list(tmp_path.glob("broken/trials/*/attempts/*"))


def test_a_trial_that_kills_its_workers_fails(tmp_path):
    with searching(tmp_path, TINY) as plan:
        starts = 0
        while plan.has_work():
            starts += 1
            assert plan.receive(plan.start().number, next(scripted([0.6, 0.7])))
            plan.receive(0, LOST)
    assert (starts, sdsp.status(tmp_path).counts["failed"]) == (MOST_LOSSES + 1, 1)


@pytest.mark.parametrize(("damaged", "kept"), [(False, 2), (True, 0)])
def test_the_next_launch_goes_on_from_a_checkpoint_unless_it_is_damaged(
    tmp_path, data, damaged, kept
):
    with searching(tmp_path, TINY) as plan:
        work(plan, data, validations=2)
    (file,) = tmp_path.glob("trials/*/attempts/*.safetensors")
    if damaged:
        file.write_bytes(file.read_bytes()[:-9])
    with searching(tmp_path, TINY) as plan:
        work(plan, data)
    record = sdsp.status(tmp_path).winner.trial.record
    assert [point.time < record.started for point in record.history].count(True) == kept
    assert [point.epoch for point in record.history] == [1, 2, 3, 4, 5, 6]


def test_running_out_of_gpu_memory_fails_the_trial_with_advice(data, monkeypatch):
    def too_much(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(Training, "train_steps", too_much)
    (failure,) = run_trial(Assignment(0, click_config()), data, "cpu", EVERY_TIME)
    assert "Raise resources.gpus" in failure.error.splitlines()[0]
    assert not failure.diverged


def test_a_gpu_trains_again_after_running_out_of_memory(data, gpu):
    trial = Assignment(0, click_config({"model.backbone": "mmoe", "training.max_epochs": 2}))
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-7)
    try:
        (failure,) = run_trial(trial, data, gpu, EVERY_TIME)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert failure.error.startswith("Out of memory")
    assert list(run_trial(trial, data, gpu, EVERY_TIME))[-1].report.outcome
