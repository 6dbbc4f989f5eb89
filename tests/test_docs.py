"""What the docs and notebooks show is what the code does."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support import RATES, TINY, domains_of, oracle_here, play, scripted_skill, searching

import sdsp
from sdsp import models
from sdsp.spec.documents import parse_yaml
from sdsp.spec.keys import all_keys
from sdsp.spec.loading import load_spec

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_reference_lists_every_key_with_its_default():
    text = (ROOT / "docs/specs.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| `(\w+\.\w+)` \| (.*?) \|", text, re.MULTILINE))
    assert listed.keys() == all_keys().keys()
    for name, key in all_keys().items():
        if listed[name].startswith("`"):
            assert parse_yaml(listed[name].strip("`"), name) == key.default, name


def test_the_example_spec_loads():
    (example,) = blocks("docs/specs.md", "yaml")
    assert len(load_spec(parse_yaml(example, "example")).space) == 4


def test_a_backbone_joins_with_one_file(tmp_path, monkeypatch):
    (example,) = blocks("docs/method.md", "python")
    (tmp_path / "bottom.py").write_text(example)
    monkeypatch.setattr(models.Backbone, "registry", models.backbones())
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path)])
    chosen = {"model.backbone": "bottom", "model.bottom_width": 8}
    with pytest.raises(sdsp.InputError, match="no experts for selection to mask"):
        sdsp.train(TINY, chosen, out=tmp_path / "out")
    result = sdsp.train(TINY, chosen | {"selection.method": "none"}, out=tmp_path / "out")
    assert result.trials.test_auc.item() > 0.68


@pytest.mark.slow
@pytest.mark.parametrize("notebook", list(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks_run(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["result"].counts["complete"] > 1
    assert names["scores"].between(0, 1).all()


@pytest.mark.parametrize(("kind", "line"), [("data", 0), ("mask", 1)])
def test_acting_on_an_oracle_trains_the_model_it_measured(tmp_path, kind, line):
    _, _, _, *overrides, _, _ = shlex.split(blocks("docs/oracle.md", "sh")[1].splitlines()[line])
    spec = (
        TINY
        | domains_of(["target", "helper", "stranger"])
        | {"oracle.kind": kind, "oracle.seeds": 1}
    )
    with searching(tmp_path, spec | RATES | {"search.trials": 4}) as plan:
        play(plan)
    tuned = sdsp.status(tmp_path).config
    assert tuned["training.learning_rate"] != TINY["training.learning_rate"]
    measured = oracle_here(tmp_path, spec | tuned, scripted_skill(lambda *_: 1)).trials
    trained = sdsp.train(
        spec, overrides, out=tmp_path / "model", winner_of=tmp_path, progress=False
    )
    assert (
        measured.set_index("trial").subset[trained.trials.trial.item()].endswith("target, helper")
    )
