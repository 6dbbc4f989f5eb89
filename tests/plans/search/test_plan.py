"""A search on a real ledger and study, with scripted curves in place of training."""

import re
from pathlib import Path

import pytest
from optuna.trial import TrialState
from scripted_plans import peaked_curve, play, scripted, searching
from support import RATES, TINY

import sdsp
from sdsp.ledger.ledger import Ledger
from sdsp.plans import resume_check
from sdsp.trials.execution import Failure

SPEC = TINY | RATES | {"search.trials": 20, "search.prune_after": 2, "search.random_trials": 5}
FINITE = TINY | {"search.space.training.learning_rate": [0.003, 0.01, 0.03], "search.prune": False}


def sweep(folder, spec=SPEC, name="sweep", **options):
    with searching(folder, spec, name) as plan:
        return play(plan, **options)


def story(plan):
    return [(t.proposal, t.record.state, len(t.record.history)) for t in plan.trials]


def models(folder):
    return {path.parent.name for path in folder.glob("trials/*/model")}


def test_the_best_point_wins_poor_trials_are_pruned_and_one_model_is_kept(tmp_path):
    plan, result = sweep(tmp_path), sdsp.status(tmp_path)
    assert plan.trials[0].proposal.params == {"training.learning_rate": 0.02}
    assert result.counts["pruned"] > 0
    assert result.counts["pruned"] + result.counts["complete"] == 20
    peaks = [max(peaked_curve(trial.proposal.config)) for trial in plan.trials]
    assert result.winner.trial.number == peaks.index(max(peaks))
    assert models(tmp_path) == {result.winner.trial.proposal.trial}
    assert len(plan.study.get_trials(states=[TrialState.PRUNED])) == result.counts["pruned"]


def test_the_search_does_better_than_chance(tmp_path):
    def mean_peak(name, random_trials):
        spec = SPEC | {"search.trials": 30, "search.random_trials": random_trials}
        return (
            sum(max(peaked_curve(t.proposal.config)) for t in sweep(tmp_path / name, spec).trials)
            / 30
        )

    assert mean_peak("guided", 5) > mean_peak("random", 99) + 0.004


def test_an_interrupted_search_ends_as_an_unbroken_one(tmp_path):
    with searching(tmp_path / "broken", SPEC) as plan:
        play(plan, trials=8).has_work()
        cut = plan.start()
        assert plan.receive(cut.number, next(scripted([0.1, 0.1])))
        assert sdsp.status(tmp_path / "broken").counts["running"] == 1
    counts = sdsp.status(tmp_path / "broken").counts
    assert (counts["running"], counts["interrupted"]) == (0, 1)
    resumed = sweep(tmp_path / "broken")
    assert resumed.trained_now == 12
    assert story(resumed) == story(sweep(tmp_path / "whole"))


def test_a_larger_budget_extends_and_the_same_one_trains_nothing(tmp_path):
    first = sweep(tmp_path, SPEC | {"search.trials": 10})
    assert sweep(tmp_path, SPEC | {"search.trials": 10, "resources.cpus": 2}).trained_now == 0
    extended = sweep(tmp_path, SPEC | {"search.trials": 15})
    assert extended.trained_now == 5
    assert story(extended)[:10] == story(first)
    assert len({trial.proposal.trial for trial in extended.trials}) == 15


@pytest.mark.slow
def test_a_late_trial_takes_no_more_files_than_an_early_one(tmp_path, monkeypatch):
    """For the driver and for MLflow's writer. benchmarks/driver.py has their times."""
    spec = SPEC | {"search.trials": 600, "search.random_trials": 590, "search.prune": False}
    touched, stat = [], Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **how: touched.append(path) or stat(path, **how))
    with searching(tmp_path, spec | {"search.space.training.l2": {"low": 0, "high": 1}}) as plan:

        def cost_of_the_hundred_up_to(last):
            play(plan, lambda config: scripted([0.5]), trials=last - 100)
            known = Ledger(tmp_path).trials("sweep")
            touched.clear()
            play(plan, lambda config: scripted([0.5 + plan.trained_now / 10_000]), trials=last)
            assert len(Ledger(tmp_path).trials("sweep", known)) == last
            return len(touched)

        assert 0 < cost_of_the_hundred_up_to(200) == cost_of_the_hundred_up_to(600)


def test_a_search_ends_when_its_space_is_used_up(tmp_path):
    space = {
        "search.space.selection.method": ["sdsp", "none"],
        "search.space.selection.prototypes": {"low": 1, "high": 4},
        "search.space.model.experts": [3, [1, 1, 1], 4],
    }
    plan = sweep(tmp_path, FINITE | space | {"search.trials": 99})
    assert plan.trained_now == 3 * 2 * (4 + 1)


def test_failures_are_retried_but_divergence_is_final_and_never_wins(tmp_path):
    def troubled(config):
        rate = config["training.learning_rate"]
        if rate == 0.003:
            return [next(scripted([0.99, 0])), Failure("NaN", diverged=True)]
        return [Failure("out of memory")] if rate == 0.01 else scripted(peaked_curve(config))

    sweep(tmp_path, FINITE, script=troubled)
    result = sdsp.status(tmp_path)
    assert (result.counts["failed"], result.config["training.learning_rate"]) == (2, 0.03)
    assert result.trials.validation_auc.count() == 1
    retried = sweep(tmp_path, FINITE)
    assert retried.trained_now == 1
    assert len(retried.study.get_trials(states=[TrialState.COMPLETE])) == 2
    assert [t.record.state for t in retried.trials].count("diverged") == 1
    assert sdsp.status(tmp_path).config["training.learning_rate"] == 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"search.space.training.learning_rate": [0.1, 0.2]},
            "training.learning_rate was 1e-05 to",
        ),
        ({"search.space.model.experts": [3, 4]}, "model.experts was 3 and is now [3, 4]"),
        ({"training.max_epochs": 7}, "training.max_epochs was 6 and is now 7"),
        ({"model.backbone": "ple"}, "model.backbone was mmoe and is now ple"),
        ({"data.seed": 5}, "the data changed (data.seed)"),
    ],
)
def test_a_changed_plan_is_refused_by_name_and_nothing_is_touched(tmp_path, change, message):
    sweep(tmp_path, trials=2)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    with pytest.raises(sdsp.InputError, match=re.escape(message)):
        sweep(tmp_path, SPEC | change)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.json")} == before


def test_numerics_versions_are_never_mixed(tmp_path, monkeypatch):
    sweep(tmp_path, trials=2)
    monkeypatch.setattr(resume_check, "NUMERICS_VERSION", 99)
    with pytest.raises(sdsp.InputError, match="not comparable"):
        sweep(tmp_path)


def test_another_plan_reuses_complete_trials_and_recovers_its_winners_weights(tmp_path):
    sweep(tmp_path, FINITE)
    wider = FINITE | {"search.space.training.learning_rate": [0.003, 0.01, 0.03, 0.1]}
    assert sweep(tmp_path, wider, "wider").trained_now == 1
    narrower = FINITE | {"search.space.training.learning_rate": [0.01, 0.03]}
    assert sweep(tmp_path, narrower, "narrower").trained_now == 1
    winners = {
        sdsp.status(tmp_path, plan=p).model_folder.parent.name for p in ("sweep", "narrower")
    }
    assert models(tmp_path) == winners
    assert len(winners) == 2


def test_being_pruned_is_one_plans_verdict(tmp_path):
    pruned = next(trial for trial in sweep(tmp_path).trials if trial.record.state == "pruned")
    assert sweep(tmp_path, TINY | pruned.proposal.params, "alone").trained_now == 1
    assert sdsp.status(tmp_path, plan="alone").winner.trial.proposal.trial == pruned.proposal.trial
    assert sdsp.status(tmp_path, plan="sweep").records[pruned.number] == pruned


def test_a_backbone_without_experts_is_tried_once_and_shown_without_selection(tmp_path):
    space = {"model.backbone": ["star", "mmoe"], "selection.method": ["sdsp", "random", "none"]}
    with searching(tmp_path, TINY | {"search.space": space, "search.prune": False}) as plan:
        play(plan)
    shown = sorted(tuple(trial.proposal.params.values()) for trial in plan.trials)
    assert shown == [("mmoe", "none"), ("mmoe", "random"), ("mmoe", "sdsp"), ("star", "none")]
