"""The guard that keeps trials within this machine's memory."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from support import TINY, click_config
from tastes import ranking_spec, taste_log

import sdsp
from sdsp.config import ResourcesConfig
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.training.loop import Training
from sdsp.trials import memory
from sdsp.trials.execution import Assignment, run_trial

GIB = 2**30
# Not getrusage, whose peak includes that of the process which started this one.
PEAK = """
import json, pathlib, re, sys, sdsp
sdsp.train(json.loads(sys.argv[1]), out="out", progress=False)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Gives this process that many GiB, and these control groups and files of limits."""

    def install(gib, groups="", limits=None):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gib * GIB))
        monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup", raising=False)
        monkeypatch.setattr(memory, "_GROUPS", tmp_path, raising=False)
        for name, text in ({"cgroup": groups} | (limits or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n" if text else "")

    return install


def allowed(spec):
    checked = load_spec(spec)
    return memory.within_memory(checked, load_dataset(checked.settings()))


def wide_spec(folder, domains, features):
    random, names = np.random.default_rng(0), [f"f{n}" for n in range(features)]
    rows = 20 * domains
    log = pd.DataFrame(random.integers(2, size=(rows, features + 1)), columns=[*names, "click"])
    log.assign(tab=np.arange(rows) % domains).to_parquet(folder / "log.parquet")
    keys = {"source": "table", "path": str(folder / "log.parquet"), "categorical": names}
    return {f"data.{k}": v for k, v in (keys | {"domain": "tab", "label": "click"}).items()}


def test_many_domains_by_many_features_are_refused_before_anything_is_made(machine, tmp_path):
    machine(1)
    spec = wide_spec(tmp_path, 128, 200) | {"training.batch_size": 128, "training.max_epochs": 1}
    with pytest.raises(sdsp.InputError, match=r"mmoe needs about \d\.\d GiB .* allows 1\.0"):
        sdsp.train(spec, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_backbone_of_few_weights_is_charged_for_its_batches(machine, tmp_path):
    machine(2)
    spec = wide_spec(tmp_path, 32, 200) | {"model.backbone": "sar-net"}
    assert allowed(spec | {"training.batch_size": 64}).slots >= 2
    with pytest.raises(sdsp.InputError, match=r"training\.batch_size"):
        allowed(spec | {"training.batch_size": 4096})


@pytest.mark.parametrize(
    ("groups", "limits", "slots"),
    [
        ("", {}, 16),
        ("0::/", {"memory.max": "max"}, 16),
        ("0::/", {"memory.max": 2 * GIB}, 4),
        ("0::/job/step", {"job/memory.max": GIB, "job/step/memory.max": "max"}, 2),
        ("4:memory:/docker/a\n1:cpu:/", {"memory/memory.limit_in_bytes": 2 * GIB}, 4),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 16),
    ],
    ids=["none", "no limit", "container", "a parent's", "version 1", "no limit in version 1"],
)
def test_slots_fit_the_least_limit(machine, groups, limits, slots):
    machine(8, groups, limits)
    assert allowed(TINY).slots == slots


def test_slots_that_were_asked_for_are_kept(machine):
    machine(1)
    assert allowed(TINY | {"resources.slots": 5}).slots == 5


@pytest.mark.parametrize("widths", [[8, 1024], [1024, 8], {"low": 8, "high": 1024}])
def test_a_search_is_charged_for_its_largest_trial(machine, widths):
    machine(64)
    searched = allowed(TINY | {"search.space.model.embedding_width": widths})
    assert searched == allowed(TINY | {"model.embedding_width": 1024})
    assert searched.slots < allowed(TINY).slots


def test_a_stack_shrinks_to_what_fits(machine):
    machine(1)
    stacked = TINY | {"resources.stack": 16}
    assert allowed(stacked).stack == 16
    assert 1 < allowed(stacked | {"data.users": 3000, "model.embedding_width": 1024}).stack < 16


@pytest.mark.slow
def test_a_rankers_tables_count(machine):
    machine(64)
    spec = ranking_spec(taste_log(users=600, items=20_000))
    assert allowed(spec | {"model.embedding_width": 1024}).slots < allowed(spec).slots / 1.5


def test_the_guard_draws_no_random_numbers():
    before = torch.get_rng_state()
    allowed(TINY)
    assert torch.get_rng_state().equal(before)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_estimate_is_near_a_real_trainings_peak(machine, tmp_path):
    spec = wide_spec(tmp_path, 48, 200) | {"training.max_epochs": 1, "training.batch_size": 1024}
    command = [sys.executable, "-c", PEAK, json.dumps(spec)]
    peak = int(subprocess.check_output(command, cwd=tmp_path)) * 1024
    machine(100 * peak // GIB)
    assert 70 < allowed(spec).slots < 150


def test_a_trial_that_the_allocator_refuses_fails_with_advice(data, monkeypatch):
    monkeypatch.setattr(Training, "train_steps", lambda *_: torch.empty(2**60))
    trial = Assignment(0, click_config())
    (failure,) = run_trial(trial, data, "cpu", ResourcesConfig())
    assert failure.error.startswith("Out of memory. Lower training.batch_size")
    assert "Traceback" not in failure.error
