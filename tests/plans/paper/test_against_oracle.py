"""The same trainings get the same interval and the same call from a figure as from an oracle."""

import shutil

import numpy as np
import pytest
from exhibits import exhibit_here
from scripted_plans import oracle_here, scripted_skill
from support import TINY

import sdsp

MODEL = {"model.backbone": "ple", "selection.method": "none", "training.objective": "auc"}


def both(folder, script=None, seeds=3):
    brief = {"training.max_epochs": 1}
    oracle = oracle_here(folder, TINY | MODEL | brief | {"oracle.seeds": seeds}, script)
    keys = {"reproduce.models": {"PLE": MODEL}, "reproduce.rates": [], "reproduce.seeds": seeds}
    figure = exhibit_here(folder, "figure1", None, keys | brief)
    assert figure.trained_now == 0
    return oracle.tables.matrices["pairwise"], figure


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return both(tmp_path_factory.mktemp("both"))


def test_a_figure_has_the_oracles_intervals(trained):
    pairwise, figure = trained
    rows = figure.numbers[figure.numbers.trained.str.startswith("with")]
    off_diagonal = ~np.eye(3, dtype=bool)
    assert list(rows.gain_low) == pytest.approx(pairwise.estimates.low[off_diagonal])
    assert list(rows.gain_high) == pytest.approx(pairwise.estimates.high[off_diagonal])
    assert "seeds only" not in " ".join(figure.notes)


@pytest.mark.parametrize(
    ("harm", "call", "verdict"),
    [(1, "hurts", "reproduced"), (1e-4, "negligible", "not reproduced")],
)
def test_a_figure_makes_the_oracles_call(tmp_path, harm, call, verdict):
    def skill(domain, sharing, split):
        return 1.5 - harm * (domain == 0 and 2 in sharing[0])

    pairwise, figure = both(tmp_path, scripted_skill(skill), seeds=5)
    assert (pairwise.verdicts[0, 2], figure.claims.verdict[0]) == (call, verdict)


def test_without_test_scores_it_covers_seeds_only_and_says_so(trained, tmp_path):
    _, figure = trained
    shutil.rmtree(shutil.copytree(figure.ledger.folder, tmp_path / "older") / "data")
    older = sdsp.status(tmp_path / "older", plan="figure1")
    assert list(older.numbers.gain.dropna()) == list(figure.numbers.gain.dropna())
    assert older.numbers.gain_high.sum() < figure.numbers.gain_high.sum()
    assert "lacks the test scores of 21 of 21 trainings" in " ".join(older.notes)
    assert ("test users" in figure.caption, "test users" in older.caption) == (True, False)
