import shutil

import pytest
from sklearn.metrics import log_loss, roc_auc_score
from support import SWEEP, TINY

import sdsp


def assert_reloads(result, folder, rows):
    rows = rows.query("split == 'test'").sample(frac=1, random_state=0)
    rows["score"] = sdsp.load(folder).score(rows)
    reported = result.to_dict()["best"]["test"]
    assert roc_auc_score(rows.label, rows.score) == pytest.approx(reported["auc"], abs=1e-5)
    assert log_loss(rows.label, rows.score) == pytest.approx(reported["logloss"], abs=1e-5)
    for domain, own in rows.groupby("domain"):
        expected = result.domains.test_auc[domain]
        assert roc_auc_score(own.label, own.score) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("checkpoint", ["overall", "per_domain"])
def test_a_saved_model_gives_the_reported_auc_wherever_it_is_copied(tmp_path, checkpoint):
    result = sdsp.train(TINY, {"training.checkpoint": checkpoint}, out=tmp_path / "out")
    assert any(len(chosen) < 3 for chosen in result.domains.learns_from)
    assert_reloads(result, shutil.copytree(result.model_folder, tmp_path / "copy"), sdsp.read(TINY))


@pytest.mark.slow
def test_a_sweeps_winner_gives_the_reported_auc(swept):
    assert_reloads(sdsp.status(swept[0]), swept[0], sdsp.read(SWEEP))


def test_training_into_a_used_folder_keeps_what_is_there(tmp_path):
    first = sdsp.train(TINY, out=tmp_path)
    second = sdsp.train(TINY, ["training.seed=2"], out=tmp_path)
    assert sdsp.load(tmp_path).config == second.config
    assert sdsp.load(tmp_path, plan=first.plan.name).config == first.config
    assert (first.trained_now, sdsp.train(TINY, out=tmp_path).trained_now) == (1, 0)


@pytest.mark.slow
def test_the_papers_defaults_reach_its_range_on_movielens(movielens, tmp_path):
    data = {"data.path": movielens}
    result = sdsp.train("movielens", data, out=tmp_path)
    assert result.trials.test_auc.item() >= 0.809  # one seed; benchmarks/accuracy.py takes several
    assert_reloads(result, tmp_path, sdsp.read("movielens", data))
