"""Each verdict, in a world where the claim is true and in one where it is not."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exhibits import exhibit_here
from support import domains_of

import sdsp
from sdsp.plans.paper.exhibits.claims import all_gain
from sdsp.plans.paper.published import Published
from sdsp.stats.samples import Sample

FAST = {"reproduce.rates": [], "reproduce.seeds": 4}
AS_MOVIELENS = {"keys": FAST | {"reproduce.published": "movielens"}, "rows": [800_000, 100, 67]}
worlds = pytest.mark.parametrize(("true", "verdict"), [(1, "reproduced"), (0, "not reproduced")])


def verdicts(result):
    return set(result.claims.verdict)


def has(config, domain):
    return domain in config.trained([domain])


@pytest.mark.parametrize(
    ("gains", "claimed", "expected"),
    [
        ([0.0040, 0.0042, 0.0041], 0.007, "reproduced"),
        ([-0.001, 0.0, 0.001], 0.007, "not reproduced"),
        ([-0.001, 0.0, 0.001], np.nan, "undecided"),
        ([0.0, 0.0, 0.0], np.nan, "not reproduced"),
        ([0.00030, 0.00031, 0.00032], np.nan, "not reproduced"),  # sure, but negligible
    ],
)
def test_a_claim_fails_only_if_its_size_is_ruled_out(gains, claimed, expected):
    assert all_gain([Sample(dict(enumerate(gains)))], claimed) == expected


@pytest.mark.slow
@worlds
def test_table_2(tmp_path, true, verdict):
    def auc(config, domain, split):
        lucky = config["model.backbone"] == {"validation": "star", "test": "epnet"}[split]
        return (
            0.79
            + 0.02 * true
            + 0.002 * lucky
            + 0.01 * true * (config["selection.method"] == "sdsp")
        )

    result = exhibit_here(tmp_path, "table2", auc, **AS_MOVIELENS)
    assert (len(result.claims), verdicts(result)) == (4, {verdict})
    assert set(result.numbers.against.dropna()) == {"STAR"}
    assert set(result.numbers.query("star").model) == ({"MMOE+SDSP", "PLE+SDSP"} if true else set())
    assert result.numbers.query("model == 'MMOE+SDSP'").published_auc.iloc[-1] == 0.8151


def test_other_data_is_marked_and_not_held_to_the_published_values(tmp_path):
    keys = FAST | {"reproduce.published": "amazon", "model.backbone": "mmoe"}
    result = exhibit_here(tmp_path, "table2", lambda *_: 0.6, keys)
    assert result.notes[0].startswith("Not comparable")
    assert "published" not in " ".join(result.findings)
    assert not Published("amazon", result.plan.data).comparable


def test_table_3_tells_size_from_selection(tmp_path):
    def auc(config, domain, split):
        return 0.7 + 0.005 * config["model.experts"]

    result = exhibit_here(tmp_path, "table3", auc, FAST | {"model.backbone": "ple"})
    assert list(result.claims.verdict) == ["reproduced", "not reproduced"]


@worlds
def test_figure_3(tmp_path, true, verdict):
    best = {"selection.gamma": 1e-4, "training.batch_size": 4096, "selection.prototypes": 10}

    def auc(config, domain, split):
        if not true:
            return 0.7 + 0.01 * config["model.experts"]
        off = sum(config.get(key, value) != value for key, value in best.items())
        attached = not config.get("selection.detach", True)
        return 0.7 + 0.05 * (config["selection.method"] == "sdsp") - 0.005 * off - 0.2 * attached

    keys = FAST | {"model.backbone": "ple", "training.batch_size": 4096}
    result = exhibit_here(tmp_path, "figure3", auc, keys)
    assert (len(result.claims), verdicts(result), result.trained_now) == (5, {verdict}, 16 * 4)


@worlds
def test_figure_4(tmp_path, true, verdict):
    def auc(config, domain, split):
        return 0.7 + 0.01 * true * ["none", "random", "average", "sdsp"].index(
            config["selection.method"]
        )

    result = exhibit_here(tmp_path, "figure4", auc, FAST)
    assert (len(result.claims), verdicts(result)) == (6, {verdict})


@pytest.mark.slow
@worlds
@pytest.mark.parametrize("name", ["figure1", "figure5"])
def test_negative_transfer(tmp_path, name, true, verdict):
    def auc(config, domain, split):
        exposed = config["model.backbone"] != "m2m" and config["selection.method"] == "none"
        hurt = true and exposed and domain == "small" and has(config, "other")
        return 0.7 + 0.01 * len(config.trained("abc")) - 0.03 * hurt

    result = exhibit_here(tmp_path, name, auc, FAST)
    assert verdicts(result) == {verdict}
    cell = result.numbers.query("domain == 'small' and trained == 'with other'").iloc[0]
    assert cell.gain == pytest.approx(0.01 - 0.03 * true, abs=3e-4)


def test_a_harm_that_is_only_just_sure_is_not_taken_for_relieved(tmp_path):
    harms = {1: 0.047, 2: 0.062, 3: 0.078, 4: 0.093}  # p = 0.006: sure among 6 tests, not among 12

    def auc(config, domain, split):
        return 0.8 - harms[config["training.seed"]] * (domain == "small" and has(config, "other"))

    result = exhibit_here(tmp_path, "figure5", auc, FAST)
    assert list(result.claims.verdict) == ["reproduced", "not reproduced"]


def test_a_domain_with_few_test_rows_decides_nothing(tmp_path):
    def auc(config, domain, split):
        return 0.9 - 0.3 * (domain == "tiny" and has(config, "large"))

    sizes = domains_of(["tiny"], rows=60)["data.domains"] | domains_of(["large"])["data.domains"]
    result = exhibit_here(tmp_path, "figure1", auc, FAST | {"data.domains": sizes})
    assert verdicts(result) == {"not reproduced"}
    assert "the AUC of tiny says little" in " ".join(result.notes)


@pytest.mark.slow
@worlds
def test_figure_6_and_its_sign(tmp_path, true, verdict):
    worth = {"small": 0.01, "friend": 0.02, "other": 0.03}

    def auc(config, domain, split):
        return 0.7 + sum(gain for name, gain in worth.items() if has(config, name))

    def far(domain, source):
        return 1 + worth[source] * (-1 if true else 1)

    result = exhibit_here(tmp_path, "figure6", auc, FAST, far=far)
    assert verdicts(result) == {verdict}
    cell = result.numbers.query("domain == 'small' and source == 'other'").iloc[0]
    assert cell.change_without_source == pytest.approx(-0.03, abs=3e-4)
    assert cell.distance == pytest.approx(far("small", "other"), abs=3e-4)


def test_a_folder_of_format_1_gives_the_numbers_it_gave(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "formats/1", tmp_path / "copy")
    for plan, then in json.loads((folder / "printed.json").read_bytes()).items():
        now, numbers = sdsp.status(folder, plan=plan).to_dict(), pd.DataFrame(then["numbers"])
        assert now["trials"] == then["trials"]
        pd.testing.assert_frame_equal(pd.DataFrame(now["numbers"])[numbers.columns], numbers)
