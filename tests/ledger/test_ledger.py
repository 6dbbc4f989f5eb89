import json
import shutil
from pathlib import Path

import pytest
from scripted_plans import play, searching
from sklearn.metrics import roc_auc_score
from support import TINY

import sdsp


@pytest.mark.slow
def test_a_folder_in_use_refuses_a_second_launch(tmp_path):
    with searching(tmp_path, TINY), pytest.raises(sdsp.InputError, match="Another launch"):
        sdsp.train(TINY, out=tmp_path)


def test_a_model_folder_of_a_newer_format_is_refused(tmp_path):
    (example,) = Path(__file__).parent.glob("formats/1/trials/*/model")
    folder = shutil.copytree(example, tmp_path / "model")
    assert sdsp.load(folder).config.items() <= sdsp.status(example.parents[2]).config.items()
    description = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(description | {"format": 99}))
    with pytest.raises(sdsp.InputError, match="newer sdsp"):
        sdsp.load(folder)


def test_a_folder_that_cannot_be_read_says_why(tmp_path):
    with pytest.raises(sdsp.InputError, match="holds no sdsp run"):
        sdsp.status(tmp_path)
    with searching(tmp_path, TINY) as plan:
        play(plan)
    with pytest.raises(sdsp.InputError, match="Did you mean sweep"):
        sdsp.status(tmp_path, plan="swep")
    next(tmp_path.glob("trials/*/record.json")).write_text("{")
    with pytest.raises(sdsp.InputError, match=r"record\.json is damaged"):
        sdsp.status(tmp_path)
    (tmp_path / "sdsp.json").write_text('{"format": 99}')
    with pytest.raises(sdsp.InputError, match="newer sdsp"):
        sdsp.status(tmp_path)


@pytest.mark.parametrize(
    "example", list(Path(__file__).parent.glob("formats/*")), ids=lambda p: p.name
)
def test_a_folder_of_each_released_format_opens_whole(tmp_path, example):
    folder = shutil.copytree(example, tmp_path / "copy")
    result = sdsp.status(folder)
    assert result.counts == {
        "complete": 3,
        "pruned": 1,
        "failed": 0,
        "running": 0,
        "interrupted": 0,
    }
    rows = sdsp.read(result.plan.settings).query("split == 'test'")
    # Rounded, since some processors give two equal rows another last digit, and so break a tie.
    reloaded = roc_auc_score(rows.label, sdsp.load(folder).score(rows).round(6))
    assert reloaded == pytest.approx(result.trials.test_auc.iloc[0], abs=1e-4)
