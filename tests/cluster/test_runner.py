"""Real Ray and real training."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from commands import SDSP, WITHOUT_MLFLOW, catch, mlflow_runs, run, run_json, store_of, wait_for
from logs import click_log, dataset
from scripted_plans import play, searching
from support import RATES, SWEEP, TINY, needs, write_spec

import sdsp
from sdsp.trials.execution import Failure

pytestmark = pytest.mark.slow
LONGER = TINY | RATES | {"training.max_epochs": 15, "training.patience": 99, "search.prune": False}


def test_a_worker_is_reused_and_has_one_thread(swept):
    workers = [trial.record.worker for trial in sdsp.status(swept[0]).records]
    assert len({worker["process"] for worker in workers}) == 1
    assert {worker["threads"] for worker in workers} == {"1"}


def test_a_reused_worker_gives_the_result_of_training_alone(swept, tmp_path):
    last = [trial for trial in sdsp.status(swept[0]).records if trial.record.outcome][-1]
    if last.record.worker["device"] != "cpu":
        pytest.skip("only a CPU repeats a training exactly")
    (alone,) = sdsp.train(SWEEP, last.proposal.config, out=tmp_path).records
    assert alone.proposal.trial == last.proposal.trial
    assert alone.record.outcome == last.record.outcome
    for ours, theirs in zip(alone.record.history, last.record.history, strict=True):
        assert replace(ours, time=0, seconds=0) == replace(theirs, time=0, seconds=0)


@pytest.mark.ray
@pytest.mark.mlflow
def test_mended_failures_are_retried_one_diverges_alone_and_the_api_leaves_no_trace(tmp_path):
    import ray

    rates = {
        "training.learning_rate": 1e30,
        "search.space.training.learning_rate": [1e30, 0.02, 0.01],
    }
    spec = TINY | rates | {"search.prune": False, "resources.slots": 1}
    with searching(tmp_path, spec) as plan:
        play(plan, lambda config: [Failure("a bug")], trials=2)
    environment, directory = dict(os.environ), Path.cwd()
    result = sdsp.sweep(spec, out=tmp_path)
    assert result.trained_now == 3
    assert result.trials.state.to_dict() == {0: "diverged", 1: "complete", 2: "complete"}
    assert all(a.record.finished < b.record.started for a, b in pairwise(result.records))
    _, _, runs = mlflow_runs(store_of(tmp_path))
    assert [run.info.status for run in runs] == ["FAILED", "FINISHED", "FINISHED"]
    assert "best_validation_auc" not in runs[0].data.metrics
    assert (Path.cwd(), ray.is_initialized()) == (directory, False)
    assert not [name for name in os.environ.keys() - environment if name.startswith(("TUNE", "ML"))]


@pytest.mark.mlflow_in_process
def test_a_full_disk_is_named_and_the_folder_resumes(tmp_path):
    small = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    needs("mount namespaces", shutil.which("unshare") and not subprocess.call([*small, "true"]))
    spec = TINY | RATES | {"search.trials": 20, "search.prune": False, "resources.slots": 1}
    (tmp_path / "disk").mkdir()
    script = (
        'mount -t tmpfs -o size=250k none disk; "$@"; status=$?; cp -r disk/out .; exit $status'
    )
    arguments = ["sweep", write_spec(tmp_path, spec), "--out", "disk/out"]
    done = run(*arguments, program=[*small, script, "-", *SDSP], cwd=tmp_path)
    assert done.returncode == 1
    assert re.search("Error: .*No space left on device.* same command to resume", done.stderr)
    assert "Traceback" not in done.stderr
    folder = tmp_path / "out"
    kept = [trial for trial in sdsp.status(folder).records if trial.record.outcome]
    resumed = sdsp.sweep(spec, out=folder, progress=False)
    assert 0 < len(kept) < 20 == resumed.counts["complete"]
    assert all(resumed.records[trial.number] == trial for trial in kept)
    assert sdsp.load(folder).config == resumed.config
    assert len(mlflow_runs(store_of(folder))[2]) == 20


def records_in(folder):
    return sdsp.status(folder).records if (folder / "plans/sweep/plan.json").exists() else []


def training_now(folder, complete):
    """The trials in mid-training, once that many are complete."""
    records = records_in(folder)
    early = [t for t in records if t.record.state == "running" and 1 < len(t.record.history) < 10]
    return sum(t.record.state == "complete" for t in records) >= complete and early


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.mlflow_in_process
def test_stopped_killed_and_resumed_it_loses_and_repeats_nothing(tmp_path, start):
    folder, spec = tmp_path / "out", LONGER | {"resources.slots": 1}
    arguments = [*SDSP, "sweep", write_spec(tmp_path, spec), "search.trials=1000", "--out", folder]

    driver = start(arguments, stderr=subprocess.PIPE, text=True)
    (victim,) = catch(driver, lambda: training_now(folder, 1))
    psutil.Process(int(victim.record.worker["process"])).kill()
    driver.resume()
    wait_for(lambda: training_now(folder, victim.number + 1))
    driver.terminate()
    assert "Run the same command to resume" in driver.communicate(timeout=120)[1]
    assert driver.returncode == 1
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(store_of(folder))[2]}

    driver = start(arguments, stderr=subprocess.DEVNULL)
    complete = sdsp.status(folder).counts["complete"]
    catch(driver, lambda: training_now(folder, complete + 1))
    # Ray's own two agents outlive a killed cluster by a minute.
    children = [child for child in driver.children(recursive=True) if "Agent" not in child.name()]
    driver.kill()
    driver.wait()
    before = sdsp.status(folder)
    assert before.counts["running"] == 0 < before.counts["interrupted"]

    trials = len(before.records) + 1
    resumed = sdsp.sweep(spec, {"search.trials": trials}, out=folder, progress=False)
    assert resumed.counts["complete"] == trials
    assert resumed.trained_now == trials - before.counts["complete"]
    after = sdsp.status(folder).records
    assert all(after[t.number] == t for t in before.records if t.record.state == "complete")
    client, parent, runs = mlflow_runs(store_of(folder))
    assert Counter(run.info.status for run in [parent, *runs]) == {"FINISHED": trials + 1}
    for child in runs:
        curve = client.get_metric_history(child.info.run_id, "validation_auc")
        assert sorted(metric.step for metric in curve) == list(range(1, 16))
    wait_for(lambda: all(map(has_ended, children)))


def test_an_existing_cluster_takes_a_sweep_and_shares_one_copy_of_a_logs_arrays(tmp_path):
    import ray

    from sdsp.cluster.connection import ray_cluster
    from sdsp.data.dataset import named_arrays

    spec = write_spec(tmp_path, TINY | RATES | {"search.trials": 2, "resources.slots": 1})
    loopback = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with ray_cluster(None):
        options = ["--address", ray.get_runtime_context().gcs_address, "--out", tmp_path / "out"]
        printed = run_json("sweep", spec, *options, program=WITHOUT_MLFLOW, env=loopback)
        assert printed["trials"]["complete"] == 2
        assert len(ray._private.state.jobs()) == 2

        stored = ray.put(dataset(click_log(20_000)))
        first, second = (named_arrays(ray.get(stored).splits) for _ in range(2))
        shared = [np.shares_memory(first[name], second[name]) for name in first]
        del first, second, stored
    assert shared == [True] * 12


def test_every_core_keeps_a_worker_even_when_trials_are_shorter_than_its_start(tmp_path, start):
    folder, short = tmp_path / "out", {"training.max_epochs": 2, "search.trials": 2000}
    spec = write_spec(tmp_path, TINY | RATES | short)

    def trained_by():
        workers = (trial.record.worker for trial in records_in(folder))
        return Counter(int(worker["process"]) for worker in workers if worker)

    start([*WITHOUT_MLFLOW, "sweep", spec, "--out", folder], stderr=subprocess.DEVNULL)
    wait_for(lambda: sum(trials >= 5 for trials in trained_by().values()) == joblib.cpu_count())
    first = trained_by().keys()
    assert len(first) == joblib.cpu_count()
    psutil.Process(min(first)).kill()
    wait_for(lambda: trained_by().keys() - first)


BUSY_THREAD = """
import gc, sys, threading, time, ray
from sdsp.cluster.connection import ray_cluster

def make_garbage(references):
    while references:
        cycle = [references.pop()]
        cycle.append(cycle)
        del cycle
        if gc.isenabled():
            gc.collect(0)  # as any allocation may
        until = time.monotonic() + 0.001
        while time.monotonic() < until:
            pass

with ray_cluster(None):
    references = [ray.put(number) for number in range(3000)]
    sys.setswitchinterval(0.02)
    threading.Thread(target=make_garbage, args=[references], daemon=True).start()
print("alive", gc.isenabled())
"""


def test_collecting_garbage_in_another_thread_does_not_kill_the_launch():
    done = subprocess.run([sys.executable, "-c", BUSY_THREAD], capture_output=True, text=True)
    assert done.stdout == "alive True\n", done.stderr


@pytest.mark.ray
@pytest.mark.mlflow_in_process
def test_stacked_trials_each_get_their_own_record_and_run(tmp_path):
    spec = TINY | RATES | {"search.trials": 12, "search.prune_after": 1, "resources.stack": 3}
    result = sdsp.sweep(spec | {"resources.slots": 1}, out=tmp_path / "all", progress=False)
    assert {trial.record.worker["stack"] for trial in result.records} == {"3"}
    assert result.counts["pruned"] > 0
    assert result.counts["pruned"] + result.counts["complete"] == 12
    _, _, children = mlflow_runs(store_of(tmp_path / "all"))
    assert len(children) == 12
    for trial in result.records[-3:]:
        alone = sdsp.train(TINY | trial.proposal.params, out=tmp_path / "one", progress=False)
        ours, theirs = (t.record.history[0].train_loss for t in (trial, alone.records[0]))
        assert ours == pytest.approx(theirs, rel=1e-3)
