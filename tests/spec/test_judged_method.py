"""A drafted spec trains without selection, searches SDSP, and has an oracle judge it."""

import pytest
from logs import click_log, drafted

import sdsp
from sdsp.data.loading import load_dataset
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.plan import config_of, oracle_spec
from sdsp.plans.oracle.runs import Run
from sdsp.plans.paper.spec import load_exhibits
from sdsp.spec.loading import load_spec

DOMAINS = ["cart", "home", "search"]


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    return drafted(tmp_path_factory.mktemp("draft"), click_log()).path


def judged(draft, overrides=(), winner=None):
    """The config of the oracle's run of the method, if it has one."""
    spec = load_spec(draft, overrides, winner, to_judge=True)
    spec = oracle_spec(spec, load_dataset(spec.settings()))
    design, learned = Design.of(spec.settings(), len(DOMAINS)), Run(1, None)
    return config_of(learned, design, spec, DOMAINS) if learned in design.runs(1) else None


def test_sdsp_is_searched_with_its_keys_and_is_not_the_plain_value(draft):
    spec = load_spec(draft)
    assert spec.trial_config(DOMAINS).method_name == "none"
    without, drawn = spec.branches()
    assert "selection.gamma" in {*spec.searched_under(drawn)} - {*spec.searched_under(without)}
    method = spec.trial_config(DOMAINS, drawn).method
    assert (method.gate, method.warmup, method.interval) == ("logit", 1, 0.5)


@pytest.mark.parametrize("kind", ["data", "mask"])
def test_an_oracle_runs_it_also_after_a_winner_without_it(draft, kind):
    winner = load_spec(draft).trial_config(DOMAINS, {"model.embedding_width": 32})
    for own in (None, dict(winner)):
        config = judged(draft, {"oracle.kind": kind}, own)
        assert (config.method_name, config.method.gate, config.method.warmup) == (
            "sdsp",
            "logit",
            1,
        )
    assert config["model.embedding_width"] == 32


def test_a_winner_with_it_keeps_its_own_settings(draft):
    drawn = {"selection.method": "sdsp", "selection.prototypes": 15, "selection.warmup": 2}
    method = judged(draft, winner=dict(load_spec(draft).trial_config(DOMAINS, drawn))).method
    assert (method.prototypes, method.warmup) == (15, 2)


@pytest.mark.parametrize("override", ["selection.method=none", "model.backbone=shared-bottom"])
def test_an_override_can_rule_it_out(draft, override):
    assert judged(draft, [override]) is None


def test_a_figure_still_shows_it(draft):
    (exhibit,) = load_exhibits("figure3", draft, (), quick=False)
    assert exhibit.spec.given["selection.method"] == "sdsp"


@pytest.mark.slow
def test_a_drafts_oracle_reports_the_learned_sets(draft, tmp_path):
    brief = {"training.max_epochs": 2, "oracle.seeds": 1, "oracle.estimators": []}
    options = {"out": tmp_path, "progress": False}
    sweep = sdsp.sweep(draft, brief | {"search.trials": 1, "selection.method": "none"}, **options)
    result = sdsp.oracle(
        draft, brief | {"oracle.subsets": "leave_one_out"}, winner_of=sweep, **options
    )
    assert result.domains.regret.notna().all()
    assert [trial.proposal.config.method_name for trial in result.records].count("sdsp") == 1


def test_it_is_not_searched_under_a_backbone_without_experts(draft):
    assert "selection.method" not in load_spec(draft, ["model.backbone=shared-bottom"]).space
