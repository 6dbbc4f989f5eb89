"""A GPU that torch counts and cannot use. tests/training/test_gpu.py has those that work."""

import os

import pytest
from commands import WITHOUT_MLFLOW, run
from pretend_gpu import NO_KERNEL, pretend_gpu
from support import RATES, TINY, click_config, write_spec

import sdsp
from sdsp.config import ResourcesConfig
from sdsp.trials.execution import Assignment, run_trial

BRIEF = TINY | {"training.max_epochs": 1}
# For every process, Ray's too: a CUDA build that counts cards, of which only the id 7 runs kernels.
OLD_CARDS = f"""
import os, sys
if not any("agent" in word or "tracking" in word for word in sys.orig_argv[:4]):
    import torch
    def visible():
        return os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    def ones(*size, device=None, real=torch.ones, **more):
        if str(device).startswith("cuda") and visible()[int(device[5:])] != "7":
            raise RuntimeError({NO_KERNEL!r})
        return real(*size, **more)
    torch.ones, torch.version.cuda = ones, "13.0"
    torch.cuda.device_count = lambda: len(visible())
"""


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Gives new processes these."""

    def install(ids):
        (tmp_path / "sitecustomize.py").write_text(OLD_CARDS)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ids)

    return install


@pytest.mark.parametrize(("too_old", "device"), [(False, "cuda:0"), (True, "cpu")])
def test_train_takes_a_gpu_only_if_it_runs_a_kernel(tmp_path, caplog, too_old, device):
    with pretend_gpu(too_old):
        (trial,) = sdsp.train(BRIEF, out=tmp_path, progress=False).records
    assert (trial.record.worker["device"], NO_KERNEL in caplog.text) == (device, too_old)


def test_train_refuses_a_gpu_that_was_asked_for_and_cannot_be_used(tmp_path):
    with pretend_gpu(too_old=True), pytest.raises(sdsp.InputError, match="no GPU here"):
        sdsp.train(BRIEF, {"resources.gpus": 1}, out=tmp_path)


def test_a_trial_that_is_given_one_fails_with_the_cause(data):
    with pretend_gpu(too_old=True):
        (failure,) = run_trial(Assignment(0, click_config()), data, "cuda:0", ResourcesConfig())
    assert f"{NO_KERNEL}. See `sdsp cluster check`" in failure.error


@pytest.mark.slow
def test_a_sweep_leaves_such_a_gpu_out_and_the_check_names_it(tmp_path, cards):
    cards("3")
    spec = write_spec(tmp_path, BRIEF | RATES | {"search.trials": 1})
    done = run("sweep", spec, "--out", tmp_path / "out", program=WITHOUT_MLFLOW)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(NO_KERNEL) == 1
    (problem,) = sdsp.cluster_check().problems
    assert NO_KERNEL in problem


@pytest.mark.slow
def test_ray_hands_out_only_the_gpus_that_work(tmp_path, cards, monkeypatch):
    import ray

    from sdsp.cluster.connection import ray_cluster

    cards("3,7")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("torch.version.cuda", "13.0")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    with ray_cluster(None):
        given = ray.remote(num_gpus=1)(lambda: os.environ["CUDA_VISIBLE_DEVICES"])
        assert (ray.cluster_resources()["GPU"], ray.get(given.remote())) == (1, "7")


@pytest.mark.slow
@pytest.mark.ray
def test_on_a_cluster_that_offers_such_a_gpu_trials_take_the_cpu(
    tmp_path, cards, monkeypatch, caplog
):
    from sdsp.cluster import connection

    cards("3")
    monkeypatch.setattr(
        connection, "usable_gpus", lambda: ["3"]
    )  # as `ray start` takes it on trust
    spec = BRIEF | RATES | {"search.trials": 1}
    (trial,) = sdsp.sweep(spec, out=tmp_path / "out", progress=False).records
    assert (trial.record.worker["device"], caplog.text.count(NO_KERNEL)) == ("cpu", 1)
