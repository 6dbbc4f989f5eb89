from typing import get_args

import pytest
from exhibits import exhibit_here, trial_with
from support import DOMAINS, TINY

import sdsp
from sdsp.plans.paper.exhibits import EXHIBIT_CLASSES
from sdsp.plans.paper.spec import load_exhibits
from sdsp.spec.documents import presets
from sdsp.spec.keys import Exhibit, SdspExhibit
from sdsp.trials.execution import Failure

MMOE = {"model.backbone": "mmoe", "reproduce.seeds": 3}


def by_rate(config, domain, split):
    """Test rows like the rate that validation rows like least."""
    best = {"sdsp": 1e-2, "none": 1e-3}[config["selection.method"]]
    rate = config["training.learning_rate"]
    return 0.7 + 0.1 * (rate == (best if split == "validation" else 1e-4))


def failing(failure, when):
    sound = trial_with(by_rate, list(DOMAINS))
    return lambda config: [failure] if when(config) else sound(config)


def test_each_model_takes_the_rate_that_validation_likes_and_resumes(tmp_path):
    part = exhibit_here(tmp_path, "table2", by_rate, MMOE, trials=4)
    assert part.untrained == 6
    assert "Unfinished" in part.notes[0]
    assert set(part.claims.verdict) == {"undecided"}
    whole = exhibit_here(tmp_path, "table2", by_rate, MMOE)
    assert (whole.trained_now, whole.untrained) == (6, 0)
    rates = whole.numbers.groupby("model").rate.unique().map(list).to_dict()
    assert rates == {"MMOE": [1e-3], "MMOE+SDSP": [1e-2]}
    assert whole.numbers.test_auc.max() < 0.71


def test_exhibits_share_trials_and_seeds_can_come_and_go(tmp_path):
    exhibit_here(tmp_path, "table2", by_rate, MMOE)
    assert exhibit_here(tmp_path, "table3", by_rate, MMOE).trained_now == 0
    assert exhibit_here(tmp_path, "table3", by_rate, MMOE | {"reproduce.seeds": 4}).trained_now == 2
    fewer = exhibit_here(tmp_path, "table3", by_rate, MMOE | {"reproduce.seeds": 2})
    assert (set(fewer.numbers.seeds), fewer.counts["complete"]) == ({2}, 8)


def test_figure_5_tunes_each_subset_and_figure_1_each_model(tmp_path):
    def auc(config, domain, split):
        best = 1e-4 if len(config.trained("abc")) == 1 else 1e-2
        return 0.7 + 0.1 * (config["training.learning_rate"] == best)

    for name, alone in (("figure5", 1e-4), ("figure1", 1e-2)):
        numbers = exhibit_here(tmp_path, name, auc, {"reproduce.seeds": 1}).numbers
        assert set(numbers.query("trained == 'alone'").rate) == {alone}
        assert set(numbers.query("trained != 'alone'").rate) == {1e-2}


def test_a_rate_that_diverges_loses_and_one_that_fails_is_tried_again(tmp_path):
    def highest(config):
        return config["training.learning_rate"] == 1e-2

    failed = exhibit_here(tmp_path, "table2", None, MMOE, script=failing(Failure("boom"), highest))
    assert failed.numbers.test_auc.isna().all()
    with pytest.raises(sdsp.SdspError, match=r"2 trainings failed\. boom"):
        failed.require_trials()
    diverging = failing(Failure("nan", diverged=True), highest)
    result = exhibit_here(tmp_path, "table2", None, MMOE, script=diverging).require_trials()
    assert (1e-2 in set(result.numbers.rate), set(result.numbers.seeds)) == (False, {3})
    assert "2 trainings diverged" in " ".join(result.notes)


def test_every_name_has_a_class_and_a_preset():
    assert set(get_args(Exhibit)) == EXHIBIT_CLASSES.keys() <= presets().keys()


@pytest.mark.parametrize("domains", [2, 12])
def test_every_preset_takes_any_number_of_domains(domains):
    names = [f"d{number}" for number in range(domains)]
    exhibits = load_exhibits("all", TINY, {}, quick=True)
    assert [(own.name, own.config.shows) for own in exhibits] == [
        (name, name) for name in get_args(SdspExhibit)
    ]
    for exhibit in exhibits:
        variants = exhibit.variants(names)
        assert {own.model for own in variants} >= {own for own in exhibit.models if "(" not in own}
        if grid := [
            own.point["model.experts"] for own in variants if own.varied == "model.experts"
        ]:
            assert sorted(set(grid)) == list(range(domains, domains + 4))


@pytest.mark.slow
def test_a_control_appears_where_sdsp_has_another_size(tmp_path):
    def models(folder, spec):
        made = sdsp.reproduce(
            "table6", ["model.backbone=mmoe"], spec=spec, out=folder, progress=False
        )
        return made.exhibits["table6"].numbers.set_index("model").backbone.to_dict()

    wide = TINY | {"model.expert_width": 32, "model.tower_width": 16}
    assert models(tmp_path, wide) == {"MMOE": 2316, "MMOE (same size)": 5100, "MMOE+SDSP": 5100}


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("figure33", [], "Did you mean figure3"),
        ("figure3", ["clicks.yaml"], "takes it as --spec"),
        (
            "table2",
            ["reproduce.models.A={model.backbone: star}"],
            "all of reproduce.models at once",
        ),
        ("movielens", [], "not a figure or a table"),
        ("figure3", ["selection.method=random"], "sets selection.method itself"),
        ("figure3", ["model.backbone=star"], "no model with the backbone star"),
        ("figure3", ["reproduce.vary={selection.gama: [1]}"], "Did you mean selection.gamma"),
        ("figure3", ["reproduce.vary={data.rank: [1]}"], "cannot be varied"),
        ("figure3", ["reproduce.vary={selection.prototypes: [0]}"], "greater than or equal to 1"),
        ("table2", ["reproduce.rates=[-1]"], "greater than 0"),
        ("table2", ["reproduce.models={a: {data.rank: 1}}"], "cannot have a data.rank"),
        (
            "table2",
            ["reproduce.models={a: {model.backbone: star, selection.method: sdsp}}"],
            "no experts",
        ),
        ("all", ["reproduce.budget=100"], "figure3 takes up to"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, name, keys, message):
    with pytest.raises(sdsp.InputError, match=message):
        sdsp.reproduce(name, keys, spec=TINY, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_figure_is_not_taken_for_a_spec(tmp_path):
    with pytest.raises(sdsp.InputError, match="sdsp reproduce figure3"):
        sdsp.sweep("figure3", out=tmp_path)
