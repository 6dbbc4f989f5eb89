"""Shared or alone, and the further seeds that it may take, with scripted trainings on folds."""

import json

import pytest
from scripted_plans import oracle_here, oracling, play, scripted_skill
from support import TINY

import sdsp
from sdsp.plans.oracle.forecast import Forecast
from sdsp.trials.duration import DurationModel
from sdsp.trials.execution import Failure

ROWS = {"helped": 6000, "harmed": 6000, "same": 20_000, "unsteady": 6000, "tiny": 120}
SPEC = TINY | {
    "data.domains": {name: {"rows": rows, "world": "a"} for name, rows in ROWS.items()},
    "selection.method": "none",
    "oracle.folds": 5,
    "oracle.subsets": "estimated",
    "oracle.max_models": 4,
}


def script(config, data):
    """One domain's gain is real, but swings with the seed."""
    swing = 0.1 + 0.16 * (-1) ** config.training.seed

    def skill(domain, sharing, split):
        return 1 + (len(sharing[domain]) > 1) * [0.3, -0.3, 0, swing, 0][domain]

    return scripted_skill(skill, noise=0.1)(config, data)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return oracle_here(tmp_path_factory.mktemp("oracle"), SPEC, script)


def test_it_says_first_who_is_better_alone_and_acts_on_it(result):
    sharing = json.loads(json.dumps(result.to_dict(), allow_nan=False))["sharing"]
    verdicts = [sharing[name]["verdict"] for name in ("helped", "harmed", "same", "tiny")]
    assert verdicts == ["helps", "hurts", "negligible", "undecided"]
    assert sharing["harmed"]["low"] < sharing["harmed"]["gain"] < sharing["harmed"]["high"] < 0
    assert result.findings[0].startswith("Better alone than in the shared model")
    assert "harmed (-0.0" in result.findings[0]
    assert "far too few rows" in result.findings[3]
    assert result.recommended.trained_on["harmed"] == ["harmed"]
    assert result.recommended.gain_verdict["harmed"] == "helps"


def test_only_what_seeds_could_settle_gets_more_of_them(result):
    seeds = result.sharing.seeds
    assert seeds["unsteady"] > 5
    assert set(seeds[["helped", "harmed", "tiny"]]) == {5}


def test_a_stopped_oracle_ends_where_an_unbroken_one_does(result, tmp_path):
    for trials in (7, 26, 4, None):
        resumed = oracle_here(tmp_path, SPEC, script, trials)
    assert resumed.sharing.equals(result.sharing)
    assert resumed.counts == result.counts
    assert oracle_here(tmp_path, SPEC, script).trained_now == 0


@pytest.mark.parametrize("limit", [{"oracle.seeds": 5}, {"oracle.budget": 35}])
def test_given_seeds_or_a_spent_budget_allow_no_further_seeds(tmp_path, limit):
    assert set(oracle_here(tmp_path, SPEC | limit, script).sharing.seeds) == {5}


def test_a_further_seed_that_fails_counts_for_nothing(tmp_path):
    def flaky(config, data):
        return [Failure("lost")] if config.training.seed == 7 else script(config, data)

    found = oracle_here(tmp_path, SPEC | {"oracle.max_seeds": 10}, flaky)
    assert found.sharing.seeds["unsteady"] == 9
    assert "lost" in found.errors
    assert found.recommended.trained_on["harmed"] == ["harmed"]


def test_the_last_count_that_it_announces_is_the_real_one(tmp_path):
    with oracling(tmp_path, SPEC) as (plan, data):
        forecast = Forecast(plan, DurationModel(data, 1), None, 1)
        said = [forecast.opening()]
        plan.on_round = lambda purpose, count: said.append(forecast.addition(purpose, count))
        play(plan, lambda config: script(config, data))
    assert "takes 31 trainings over 5 seeds on 5 folds" in said[0]
    assert said[1].startswith("By the pace of the first seed: 25 to run")
    assert f"which makes {plan.trained_now} trainings" in said[-1]


def test_a_best_subset_is_not_scored_on_the_fold_that_chose_it(tmp_path):
    def lucky_once(config, data):
        def skill(domain, sharing, split):
            return 1 + (len(sharing[domain]) == 1) * (1 if config.training.seed == 1 else -0.05)

        return scripted_skill(skill)(config, data)

    domains = oracle_here(
        tmp_path, TINY | {"oracle.folds": 5, "oracle.seeds": 5}, lucky_once
    ).domains
    assert domains.best_subset["other"] == ["other"]
    assert domains.best_gain["other"] < 0


@pytest.mark.parametrize(("folds", "message"), [(1, "2 or more"), (100, "too few rows")])
def test_folds_that_cannot_be_made_are_refused(tmp_path, folds, message):
    few = {"data.domains": {name: {"rows": 30, "world": "a"} for name in "ab"}, "oracle.seeds": 20}
    spec = SPEC | few | {"oracle.folds": folds}
    with pytest.raises(sdsp.InputError, match=message), oracling(tmp_path, spec):
        pass
