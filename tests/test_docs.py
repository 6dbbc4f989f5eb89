"""What the docs and notebooks show is what the code does."""

import re
import shlex

import pytest
from scripted_plans import oracle_here, play, scripted_skill, searching
from support import RATES, ROOT, TINY, blocks, domains_of

import sdsp
from sdsp.spec.documents import parse_yaml
from sdsp.spec.keys import all_keys
from sdsp.spec.loading import load_spec

STAND_INS = f"""
import sys
sys.path.append({str(ROOT / "tests")!r})
from stand_ins import without_mlflow, without_ray
without_mlflow().start(), without_ray().start()
"""


def test_the_reference_lists_every_key_with_its_default():
    text = (ROOT / "docs/specs.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| `(\w+\.\w+|plugins)` \| (.*?) \|", text, re.MULTILINE))
    assert listed.keys() == all_keys().keys()
    for name, key in all_keys().items():
        if listed[name].startswith("`"):
            assert parse_yaml(listed[name].strip("`"), name) == key.default, name


def test_the_example_spec_loads():
    (example,) = blocks("docs/specs.md", "yaml")
    assert len(load_spec(parse_yaml(example, "example")).space) == 4


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks_run_in_a_real_kernel(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    own = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # One of them shows that Ray and the writer start from a kernel.
    if path.stem != "sweep":
        notebook.cells.insert(0, nbformat.v4.new_code_cell(STAND_INS))
    # A file of the preset's name takes its place. Other tests launch with Ray and MLflow.
    (tmp_path / "demo").write_text((ROOT / "sweeps/demo.yaml").read_text().replace("000,", "00,"))
    stand_ins = f"""
import sys; sys.path.append({str(ROOT / "tests")!r})
from stand_ins import without_mlflow, without_ray
print(without_ray().start(), without_mlflow().start())"""
    notebook.cells.insert(0, nbformat.v4.new_code_cell(stand_ins))
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert result.trained_now > 1 > len(result.errors)")
    )
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    assert all(cell.outputs for cell in own)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
                assert anchor in slugs, (page.name, target, anchor)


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
