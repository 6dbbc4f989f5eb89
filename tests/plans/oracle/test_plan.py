"""The oracle as a plan on a real ledger, with trainings scripted where numbers do not matter."""

from dataclasses import replace

import pytest
from scripted_plans import oracle_here, oracling, scripted_skill
from support import TINY, domains_of

import sdsp
from sdsp.plans.oracle.runs import role_of
from sdsp.trials.execution import Failure

ANY = scripted_skill(lambda *_: 1)


def test_more_seeds_and_another_kind_add_only_what_is_missing(tmp_path):
    def trained(**keys):
        changes = {f"oracle.{key}": value for key, value in keys.items()}
        return oracle_here(tmp_path, TINY | changes, ANY).trained_now

    assert trained(seeds=2, subsets="estimated") == 2 * 4 + 1
    assert trained(seeds=2) == 2 * 3 + 1
    assert trained(seeds=3) == 7 + 1
    assert trained(seeds=3, margin=0.01) == trained(seeds=2) == 0
    assert sdsp.status(tmp_path).counts["complete"] == 16
    assert trained(seeds=1, kind="mask") == 9  # the baseline and the learned run serve both
    assert trained(seeds=1, kind="mask", subsets="joint") == 64 - 10


def test_every_run_has_the_same_settings_and_stopping_rule(tmp_path):
    result = oracle_here(tmp_path, TINY | {"oracle.seeds": 2, "training.seed": 7}, ANY)
    assert result.trials.groupby("seed").kind.agg(list).to_dict() == {
        seed: ["learned", "baseline", *["data"] * 6] for seed in (7, 8)
    }
    varying = ("selection.", "training.seed", "training.domains")
    shared = [
        {key: value for key, value in trial.proposal.config.items() if not key.startswith(varying)}
        for trial in result.records
    ]
    assert all(config == shared[0] for config in shared)
    assert shared[0]["training.checkpoint"] == "per_domain"
    assert len(list(tmp_path.glob("trials/*/model"))) == 2  # the learned and the shared


def test_under_the_papers_gate_the_mask_baseline_has_that_gate_too(tmp_path):
    keys = {"oracle.seeds": 1, "oracle.kind": "mask", "selection.gate": "paper"}
    result = oracle_here(tmp_path, TINY | keys, ANY)
    assert {trial.proposal.config.get("selection.gate") for trial in result.records} == {"paper"}


def test_a_learned_subset_outside_the_design_is_trained_too(tmp_path):
    def learned(seed):
        return [{0, 1, 2} if seed == 1 else {0, 1}, *[range(6)] * 5]

    spec = TINY | domains_of("abcdef") | {"oracle.subsets": "pairs", "oracle.seeds": 2}
    result = oracle_here(tmp_path, spec, scripted_skill(lambda *_: 1, learned))
    assert result.trained_now == 2 * (28 + 1) + 1
    assert result.trials.query("subset == 'a, b, c'").seed.tolist() == [1]


def test_an_unfinished_oracle_counts_its_whole_seeds_and_resumes(tmp_path):
    spec = TINY | {"oracle.seeds": 3}
    early = oracle_here(tmp_path, spec, ANY, trials=3)
    assert early.to_dict()["transfer"] is None
    later = oracle_here(tmp_path, spec, ANY, trials=15)
    assert later.to_dict()["seeds"] == [1, 2]
    assert "Only 2 of 3 seeds" in later.notes[0]
    assert oracle_here(tmp_path, spec, ANY).trained_now == 6


def test_a_failed_trial_takes_its_seed_out_until_it_is_retried(tmp_path):
    def flaky(config, data):
        lost = config["training.seed"] == 2 and config.get("training.domains") == ["small"]
        return [Failure("The worker was lost.")] if lost else ANY(config, data)

    spec = TINY | {"oracle.seeds": 3}
    result = oracle_here(tmp_path, spec, flaky)
    assert (result.to_dict()["seeds"], result.counts["failed"]) == ([1, 3], 1)
    assert "1 trial failed" in result.notes[0]
    assert oracle_here(tmp_path, spec, ANY).to_dict()["seeds"] == [1, 2, 3]


def test_a_trial_that_another_plan_completed_is_trained_again_only_for_its_scores(tmp_path):
    own_best = {"training.checkpoint": "per_domain", "training.max_epochs": 2, "oracle.seeds": 1}
    trained = sdsp.train(TINY | own_best, out=tmp_path, progress=False)
    result = oracle_here(tmp_path, TINY | own_best)
    assert result.trained_now == 8
    assert result.domains.method_auc.tolist() == trained.domains.test_auc.tolist()
    assert sdsp.load(tmp_path).config == trained.config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.learning_rate": 0.5}, "learning_rate was 0.02"),
        ({"training.domains": ["small"], "selection.method": "none"}, "itself"),
        (
            {"oracle.kind": "mask", "selection.method": "none", "model.experts": 1},
            "without an expert",
        ),
    ],
)
def test_refusals(tmp_path, changes, message):
    with oracling(tmp_path, TINY):
        pass
    with pytest.raises(sdsp.InputError, match=message), oracling(tmp_path, TINY | changes):
        pass


def test_what_only_an_earlier_launch_asked_for_is_not_resumed(tmp_path):
    with oracling(tmp_path, TINY | {"oracle.seeds": 1}) as (plan, _):
        while plan.has_work():
            plan.start()
    result = oracle_here(tmp_path, TINY | {"oracle.seeds": 1, "oracle.subsets": "estimated"}, ANY)
    assert (result.trained_now, result.counts["interrupted"]) == (5, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("backbone", "kind"), [("star", "data"), ("m3oe", "mask")])
def test_an_oracle_takes_other_backbones(tmp_path, backbone, kind):
    keys = {"model.backbone": backbone, "oracle.kind": kind, "oracle.seeds": 1}
    assert (
        oracle_here(tmp_path, TINY | keys | {"training.max_epochs": 1}).transfer.count().sum() == 6
    )


@pytest.mark.parametrize("kind", ["data", "mask"])
def test_a_role_is_stored_and_an_older_proposals_keys_tell_the_same(tmp_path, kind):
    spec = TINY | {"oracle.kind": kind, "oracle.seeds": 1}
    proposals = [
        t.proposal for t in oracle_here(tmp_path, spec, scripted_skill(lambda *_: 1)).records
    ]
    assert {proposal.role for proposal in proposals} == {"learned", "subset"}
    assert all(role_of(replace(own, role=None)) == own.role for own in proposals)
