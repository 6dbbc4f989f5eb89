"""Trials keep their names and their losses. If these must change, so must NUMERICS_VERSION.

To write the values anew: PYTHONPATH=tests python tests/config/test_pinned.py
"""

import json
import tempfile
from pathlib import Path

import pytest
from logs import COLUMNS, click_log
from scripted_plans import oracle_here, scripted_skill
from support import TINY
from tastes import ranking_spec, taste_log

import sdsp

PINNED = Path(__file__).with_name("pinned.json")
BRIEF = {"training.max_epochs": 2, "training.learning_rate": 0.003}
TABLE = COLUMNS | {"data.multi_valued": {"tags": {"latest": "first"}}}
RATED = {"data.path": click_log().eval("click = 1 + 3 * click + item_id % 2")}
RECIPE = {
    "data.positive_above": 3,
    "training.grading": 2,
    "training.averaging": 0.25,
    "training.embedding_l2": 1e-4,
    "model.cross_fields": ["user_id", "item_id"],
    "model.cross_history": 4,
    "model.layer_scale": 2,
}
TRAININGS = {
    **{m: TINY | {"selection.method": m} for m in ("sdsp", "average", "random", "none", "shield")},
    "fixed": TINY | {"selection.method": "fixed", "selection.mask": {"small": []}},
    "routed": TINY | {"selection.method": "routed", "selection.routes": {"small": ["friend"]}},
    "subset": TINY | {"training.domains": ["other", "small"], "training.exact": True},
    "ple": TINY | {"model.backbone": "ple", "model.experts": [1, 1, 2], "selection.gate": "paper"},
    "star": TINY | {"model.backbone": "star", "training.embedding_l2": 1e-5},
    "columns": TABLE | {"data.path": click_log(), "training.objective": "gauc"},
    "recipe": TABLE | RATED | RECIPE,
    "msdcr": ranking_spec(taste_log()),
    "attributes": ranking_spec(taste_log().eval("taste = item % 4"), categorical=["taste"])
    | {"model.backbone": "conet", "training.averaging": 0},
}
ORACLES = {
    "data oracle": TINY | {"oracle.seeds": 1, "oracle.estimators": ["swaps"]},
    "mask oracle": TINY | {"oracle.seeds": 1, "oracle.kind": "mask", "selection.gate": "paper"},
}


def trained(name, out):
    result = sdsp.train(TRAININGS[name] | BRIEF, out=out, progress=False)
    return {"trial": result.trials.trial.item(), "losses": result.history.train_loss.tolist()}


def named(name, out):
    return sorted(oracle_here(out, ORACLES[name], scripted_skill(lambda *_: 1)).trials.trial)


@pytest.mark.parametrize("name", TRAININGS)
def test_a_training_keeps_its_name_and_its_losses(name, tmp_path):
    now, pinned = trained(name, tmp_path), json.loads(PINNED.read_text())[name]
    assert now["trial"] == pinned["trial"]
    assert now["losses"] == pytest.approx(pinned["losses"], rel=2e-3)  # processors round apart


@pytest.mark.parametrize("name", ORACLES)
def test_an_oracles_trials_keep_their_names(name, tmp_path):
    assert named(name, tmp_path) == json.loads(PINNED.read_text())[name]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = {name: trained(name, Path(folder, name)) for name in TRAININGS}
        found |= {name: named(name, Path(folder, name)) for name in ORACLES}
    PINNED.write_text(json.dumps(found, indent=1) + "\n")
