"""A real SIGKILL of the driver, in the plans and phases that a plain search does not have.

What a kill does to Ray is the same in every plan, and test_runner.py has that.
"""

from collections import Counter
from statistics import fmean

import pytest
from commands import WITHOUT_RAY, catch, mlflow_runs, store_of, wait_for
from scripted_plans import oracle_here
from support import ORACLE, TINY, write_spec

import sdsp
from sdsp.ledger.ledger import Ledger

pytestmark = [pytest.mark.slow, pytest.mark.mlflow_in_process]
# Each trial is long enough to be seen running.
STEADY = {"training.max_epochs": 10, "training.patience": 99}


def killed_and_resumed(start, command, spec, plan, home, counts):
    """The kill comes once two of the trials that `counts` are complete and another runs."""
    folder = home / "out"

    def is_midway():
        states = Counter(t.record.state for t in Ledger(folder).trials(plan) if counts(t))
        return states["complete"] >= 2 and states["running"]

    driver = start([*WITHOUT_RAY, command, write_spec(home, spec), "--out", folder])
    wait_for((folder / "plans" / plan / "plan.json").exists)
    catch(driver, is_midway)
    driver.kill()
    driver.wait()
    kept = [trial for trial in sdsp.status(folder).records if trial.record.state == "complete"]
    result = getattr(sdsp, command)(spec, out=folder, progress=False)

    assert {trial.record.state for trial in result.records} == {"complete"}
    assert 0 < result.trained_now == len(result.records) - len(kept)
    assert all(trial in result.records for trial in kept)
    _, parent, runs = mlflow_runs(store_of(folder))
    assert [run.info.status for run in [parent, *runs]] == ["FINISHED"] * (len(result.records) + 1)
    return result


def test_a_killed_oracle_ends_as_an_unbroken_one(tmp_path, start):
    spec = ORACLE | STEADY | {"oracle.subsets": "leave_one_out", "resources.gpus": 0}
    result = killed_and_resumed(start, "oracle", spec, "oracle-data", tmp_path, lambda trial: True)
    ours, unbroken = result.to_dict(), oracle_here(tmp_path / "unbroken", spec).to_dict()
    for key in (
        "sharing",
        "clusters",
        "transfer",
        "transfer_low",
        "transfer_high",
        "best_subset",
        "selected",
    ):
        assert ours[key] == unbroken[key]
    assert sdsp.load(tmp_path / "out").domains == ours["domains"]


def test_a_search_killed_among_its_finalists_trains_each_seed_once(tmp_path, start):
    final = {"search.finalists": 2, "search.finalist_seeds": 5, "search.prune": False}
    spec = TINY | STEADY | final | {"search.space.training.learning_rate": [0.02, 0.003]}
    result = killed_and_resumed(
        start, "sweep", spec, "sweep", tmp_path, lambda trial: trial.proposal.repeats is not None
    )
    by_rate = {0.02: {}, 0.003: {}}
    for trial in result.records:
        config = trial.proposal.config
        by_rate[config["training.learning_rate"]][config["training.seed"]] = trial.objective
    assert (len(result.records), [len(seeds) for seeds in by_rate.values()]) == (10, [5, 5])
    best = max(by_rate, key=lambda rate: fmean(by_rate[rate].values()))
    assert sdsp.load(tmp_path / "out").config["training.learning_rate"] == best
