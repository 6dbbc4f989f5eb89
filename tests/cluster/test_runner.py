"""Real Ray, real training, real MLflow."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from commands import SDSP, mlflow_runs, run_json, store_of, wait_for
from logs import click_log, dataset
from scripted_plans import play, searching
from support import RATES, SWEEP, TINY, needs, write_spec

import sdsp
from sdsp.trials.execution import Failure

pytestmark = pytest.mark.slow
LONGER = TINY | RATES | {"training.max_epochs": 25, "training.patience": 99, "search.prune": False}


def test_workers_are_reused_with_one_thread_each(swept):
    workers = [trial.record.worker for trial in sdsp.status(swept[0]).records]
    assert len({worker["process"] for worker in workers}) <= joblib.cpu_count()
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


def test_a_diverged_trial_fails_alone_and_the_api_leaves_no_trace(tmp_path):
    import ray

    environment, directory = dict(os.environ), Path.cwd()
    rates = {"training.learning_rate": 1e30, "search.space.training.learning_rate": [1e30, 0.02]}
    result = sdsp.sweep(TINY | rates, out=tmp_path)
    assert result.trials.state.to_dict() == {1: "complete", 0: "diverged"}
    _, _, (diverged, complete) = mlflow_runs(store_of(tmp_path))
    assert (diverged.info.status, complete.info.status) == ("FAILED", "FINISHED")
    assert "best_validation_auc" not in diverged.data.metrics
    assert (Path.cwd(), ray.is_initialized()) == (directory, False)
    assert {
        name for name in os.environ.keys() - environment if name.startswith(("TUNE", "ML"))
    } == set()


def test_mended_failures_are_retried_within_the_limit_on_slots(tmp_path):
    spec = TINY | RATES | {"search.trials": 6, "search.prune": False, "resources.slots": 1}
    with searching(tmp_path, spec) as plan:
        play(plan, lambda config: [Failure("a bug")], trials=5)
    result = sdsp.sweep(spec, out=tmp_path)
    assert (result.trained_now, result.counts["complete"]) == (6, 6)
    assert all(a.record.finished < b.record.started for a, b in pairwise(result.records))


def test_many_short_trials_share_the_slots_while_the_ui_reads(tmp_path):
    folder, spec = tmp_path / "out", TINY | RATES | {"search.trials": 50, "search.prune": False}
    command = [*SDSP, "sweep", write_spec(tmp_path, spec), "--out", folder]
    with (tmp_path / "log").open("w") as log:
        driver = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for((folder / "plans/sweep/plan.json").exists)
        with sdsp.ui(folder, port=0) as server:
            while driver.poll() is None:
                mlflow_runs(server.address)
                time.sleep(1)
    assert driver.returncode == 0
    assert not re.search("MLflow is behind|Cannot write", (tmp_path / "log").read_text())
    client, _, runs = mlflow_runs(store_of(folder))
    records = [trial.record for trial in sdsp.status(folder).records]
    curves = (client.get_metric_history(run.info.run_id, "validation_auc") for run in runs)
    assert list(map(len, curves)) == [len(record.history) for record in records]
    trained = Counter(record.worker["process"] for record in records)
    assert len(trained) <= joblib.cpu_count()
    if joblib.cpu_count() == 2:  # more workers than that may not all be up in time
        assert sorted(trained.values())[-2] >= 10


def test_a_full_disk_is_named_and_the_folder_resumes(tmp_path):
    small = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    needs("mount namespaces", shutil.which("unshare") and not subprocess.call([*small, "true"]))
    spec = write_spec(tmp_path, TINY | RATES | {"search.trials": 20, "search.prune": False})
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=250k none disk
        "$@" 2> first.log; echo $? > first.status; cp -r disk/out first
        mount -o remount,size=100m disk && "$@" --json && cp -r disk/out resumed"""
    command = [*small, script, "-", *SDSP, "sweep", spec, "--out", "disk/out"]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=300))
    log = (tmp_path / "first.log").read_text()
    assert (tmp_path / "first.status").read_text() == "1\n"
    assert re.search("Error: .*No space left on device.* same command to resume", log)
    assert "Traceback" not in log
    kept = [trial for trial in sdsp.status(tmp_path / "first").records if trial.record.outcome]
    assert 0 < len(kept) < 20 == printed["trials"]["complete"]
    after = sdsp.status(tmp_path / "resumed").records
    assert all(after[trial.number] == trial for trial in kept)
    assert sdsp.load(tmp_path / "resumed").config == printed["best"]["config"]
    assert len(mlflow_runs(store_of(tmp_path / "resumed"))[2]) == 20


def training_now(folder, complete):
    """A trial in mid-training, once that many are complete."""

    def look():
        records = sdsp.status(folder).records if (folder / "plans/sweep/plan.json").exists() else []
        early = [
            t for t in records if t.record.state == "running" and 1 < len(t.record.history) < 10
        ]
        return sum(t.record.state == "complete" for t in records) >= complete and early

    return wait_for(look)[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_stopped_killed_and_resumed_it_loses_and_repeats_nothing(tmp_path):
    folder = tmp_path / "out"
    arguments = ["sweep", write_spec(tmp_path, LONGER), "search.trials=12", "--out", folder]

    driver = psutil.Popen([*SDSP, *arguments], stderr=subprocess.PIPE, text=True)
    victim = training_now(folder, 1)
    psutil.Process(int(victim.record.worker["process"])).kill()
    wait_for(lambda: sdsp.status(folder).records[victim.number].record.outcome)
    training_now(folder, 3)
    driver.terminate()
    assert "Run the same command to resume" in driver.communicate(timeout=120)[1]
    assert driver.returncode == 1
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(store_of(folder))[2]}

    driver = psutil.Popen([*SDSP, *arguments], stderr=subprocess.DEVNULL)
    training_now(folder, sdsp.status(folder).counts["complete"] + 1)
    # Ray's own two agents outlive a killed cluster by a minute.
    children = [child for child in driver.children(recursive=True) if "Agent" not in child.name()]
    driver.kill()
    driver.wait()
    before = sdsp.status(folder)
    assert before.counts["running"] == 0 < before.counts["interrupted"]

    resumed = run_json(*arguments)
    assert resumed["trials"]["complete"] == 12
    assert resumed["trained_now"] == 12 - before.counts["complete"]
    after = sdsp.status(folder).records
    assert all(after[t.number] == t for t in before.records if t.record.state == "complete")
    client, parent, runs = mlflow_runs(store_of(folder))
    assert Counter(run.info.status for run in [parent, *runs]) == {"FINISHED": 13}
    for run in runs:
        curve = client.get_metric_history(run.info.run_id, "validation_auc")
        assert sorted(metric.step for metric in curve) == list(range(1, 26))
    wait_for(lambda: all(map(has_ended, children)))


def test_a_sweep_runs_on_an_existing_cluster(tmp_path):
    import ray

    from sdsp.cluster.connection import ray_cluster

    with ray_cluster(None):
        address = ray.get_runtime_context().gcs_address
        arguments = [write_spec(tmp_path, TINY | RATES), "search.trials=2", "--address", address]
        loopback = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        printed = run_json("sweep", *arguments, "--out", tmp_path / "out", env=loopback)
        assert printed["trials"]["complete"] == 2
        assert len(ray._private.state.jobs()) == 2


def test_the_workers_of_a_node_share_one_copy_of_a_logs_arrays():
    import ray

    from sdsp.cluster.connection import ray_cluster
    from sdsp.data.dataset import named_arrays

    data = dataset(click_log(20_000))
    with ray_cluster(None):
        stored = ray.put(data)
        first, second = (named_arrays(ray.get(stored).splits) for _ in range(2))
        shared = [np.shares_memory(first[name], second[name]) for name in first]
        del first, second, stored
    assert shared == [True] * 12


def test_every_core_keeps_a_worker_even_when_trials_are_shorter_than_its_start(tmp_path):
    folder, short = tmp_path / "out", {"training.max_epochs": 2, "search.trials": 2000}
    spec = write_spec(tmp_path, TINY | RATES | short)

    def workers():
        records = sdsp.status(folder).records if (folder / "plans/sweep/plan.json").exists() else []
        return {int(trial.record.worker["process"]) for trial in records if trial.record.worker}

    driver = psutil.Popen([*SDSP, "sweep", spec, "--out", folder], stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: len(workers()) == joblib.cpu_count())
        first = workers()
        psutil.Process(min(first)).kill()
        wait_for(lambda: workers() - first)
    finally:
        for process in [*driver.children(recursive=True), driver]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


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
