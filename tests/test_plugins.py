"""The plug-ins that the docs show, from training to scoring."""

import shlex
import subprocess
import sys

import pytest
from commands import WITHOUT_MLFLOW, run, run_json
from numpy.testing import assert_allclose
from scripted_plans import oracle_here, searching
from support import TINY, blocks, write_spec
from tastes import ranking_spec, taste_log

import sdsp
from sdsp import models
from sdsp.models import Backbone
from sdsp.models.rankers import Ranker
from sdsp.protocols.method import Method
from sdsp.selection import Measure
from sdsp.spec.loading import load_spec

METHOD, SOURCE, RANKER = blocks("docs/plugins.md", "python")
MINE = {"model.backbone": "wide", "selection.method": "custom", "selection.measure": "spread"}


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    for registry in (Backbone.registry, Measure.registry, Method.registry, Ranker.registry):
        monkeypatch.setattr(registry, "_classes", dict(registry))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path / "mine.py"


def test_it_trains_with_its_own_keys_and_distance(plugin):
    assert len(SOURCE.splitlines()) < 40
    keys = ["model.wide_units=8", *(f"{k}={v}" for k, v in MINE.items()), "plugins=mine.py"]
    result = sdsp.train(TINY, keys, out="out", progress=False)
    assert result.trials.test_auc.item() > 0.65
    assert_allclose(result.distances, result.distances.T, atol=1e-6)  # SDSP's are not symmetric
    assert sdsp.load("out", plugin=plugin).network.backbone.head.in_features == 8
    again = sdsp.train(TINY | {"plugins": [plugin]}, result.config, out="out", progress=False)
    assert again.trained_now == 0


def documented(block, line):
    """The overrides of one of the page's commands."""
    words = shlex.split(blocks("docs/plugins.md", "sh")[block].splitlines()[line])
    return [word for word in words if "=" in word]


def test_a_method_chooses_and_its_folder_opens_without_it(tmp_path):
    assert len(METHOD.splitlines()) < 30
    (tmp_path / "largest.py").write_text(METHOD)
    result = sdsp.train(TINY, documented(0, 0), out="out", progress=False)
    assert result.winner.selected == {
        "small": ["small", "other"],
        "friend": ["friend", "other"],
        "other": ["friend", "other"],
    }
    rows = sdsp.read(TINY).head(50)
    scores = sdsp.load("out").score(rows)
    del Method.registry._classes["largest"]
    assert sdsp.status("out").to_dict()["best"] == result.to_dict()["best"]
    assert sdsp.load("out").score(rows).equals(scores)


@pytest.mark.slow
def test_an_oracle_judges_a_method(tmp_path):
    (tmp_path / "largest.py").write_text(METHOD)
    keys = dict(word.split("=") for word in documented(0, 1))
    result = oracle_here(tmp_path / "out", TINY | keys | {"oracle.seeds": 1})
    assert result.selected["small"] == ["small", "other"]
    del Method.registry._classes["largest"]
    assert sdsp.status("out").findings == result.findings


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [
        ("# ", "@dataclass", "Largest needs the decorator"),
        ("return mask[0]", "return mask", r"an array of \[domains, domains"),
        ('"sdsp")', '"largest")', "one of sdsp's own names"),
    ],
)
def test_a_methods_mistake_is_named(tmp_path, wrong, right, message):
    (tmp_path / "largest.py").write_text(METHOD.replace(right, wrong))
    with pytest.raises(sdsp.SdspError, match=message):
        sdsp.train(TINY, documented(0, 0), out="out", progress=False)


def test_a_ranker_learns_and_lists_top_items(tmp_path):
    (tmp_path / "dot.py").write_text(RANKER)
    spec = ranking_spec(taste_log()) | {"training.max_epochs": 15}
    result = sdsp.train(spec, documented(2, 0), out="out", progress=False)
    assert result.trials.test_ndcg_at_10.item() > 0.15  # chance is 0.045
    del Ranker.registry._classes["dot"]
    with pytest.raises(sdsp.InputError, match="--plugin"):
        sdsp.top("out", "u1", "book")
    assert (sdsp.top("out", "u1", "book", 3, plugin="dot.py").item.astype(int) % 4 == 1).all()


def test_an_edit_makes_other_trials_and_loses_no_model(plugin):
    spec = TINY | MINE | {"plugins": "mine.py", "training.max_epochs": 1}
    first = sdsp.train(spec, out="out", progress=False)
    with searching("out", spec):
        plugin.write_text(SOURCE.replace(".relu()", ".tanh()"))
    with pytest.raises(sdsp.InputError, match="a plug-in was edited"), searching("out", spec):
        pass
    assert sdsp.train(spec, out="out", progress=False).trained_now == 1
    with pytest.raises(sdsp.InputError, match=r"mine\.py has changed since"):
        sdsp.load(first.model_folder, plugin=plugin)
    assert (
        sdsp.load(first.model_folder, plugin=first.model_folder / "plugin.py").config
        == first.config
    )


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (SOURCE, {"plugins": "gone.py"}, "Cannot read the plug-in gone.py"),
        (SOURCE, {"plugins": {"a": 1}}, "not a Python file"),
        ("\nimport nowhere", {}, "mine.py, line 2: ModuleNotFoundError"),
        ("def (", {}, "SyntaxError"),
        (SOURCE.replace('"wide"', '"mmoe"'), {}, "one of sdsp's own names"),
        (SOURCE.replace("@dataclass", "# "), {}, "WideConfig needs the decorator"),
        (SOURCE, {"plugins": [], "model.backbone": "wid"}, "needs plugins=FILE"),
        (SOURCE, MINE | {"selection.measure": "sprad"}, "Did you mean spread"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named(plugin, source, keys, message):
    plugin.write_text(source)
    with pytest.raises(sdsp.InputError, match=message):
        load_spec(TINY | {"plugins": "mine.py"} | keys).trial_config(list("abc"))


@pytest.mark.parametrize(
    ("forgotten", "message"),
    [(", hidden=mixes", "as `hidden`"), (", None\n", "a pair"), (".flatten()", r"shape \[rows")],
)
def test_a_wrong_return_value_gets_one_line(plugin, forgotten, message):
    plugin.write_text(SOURCE.replace(forgotten, "\n"))
    with pytest.raises(sdsp.SdspError, match=message) as failure:
        sdsp.train(TINY | MINE | {"plugins": "mine.py"}, out="out", progress=False)
    assert "\n" not in str(failure.value)


def test_its_limit_on_a_shared_key_binds_it_alone(plugin):
    narrower = "    tower_width: int = setting(4, le=8)\n    wide_units:"
    source = SOURCE.replace("    wide_units:", narrower)
    plugin.write_text(f"from sdsp.config import setting\n{source}")
    spec = TINY | {"plugins": "mine.py", "model.tower_width": 64}
    assert load_spec(spec).settings()["model.tower_width"] == 64
    assert load_spec(spec, "search.space.model.tower_width=[16,32]").space
    for chosen in ("model.backbone=wide", "search.space.model.backbone=[mmoe,wide]"):
        with pytest.raises(sdsp.InputError, match="tower_width: 64 is not valid"):
            load_spec(spec, chosen)


def test_a_class_that_no_worker_could_load_is_refused():
    exec(SOURCE, {"__name__": "__main__"})
    with pytest.raises(sdsp.InputError, match="name that file under `plugins`"):
        sdsp.train(TINY, MINE, out="out")


def test_a_backbone_also_joins_as_a_file_of_the_package(plugin, monkeypatch):
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(plugin.parent)])
    monkeypatch.setattr(Backbone.registry, "_package", "sdsp.models")
    assert "model.wide_units" in load_spec(TINY, ["model.backbone=wide"]).trial_config(list("abc"))


@pytest.mark.slow
def test_the_documented_commands_and_no_code_runs_unasked(plugin, tmp_path):
    sweep, export = (
        shlex.split(line)[1:] for line in blocks("docs/plugins.md", "sh")[1].splitlines()
    )
    sweep[1] = write_spec(tmp_path, TINY | {"search.space.model.wide_units": [4, 8]})
    assert run_json(*sweep, program=WITHOUT_MLFLOW)["trials"]["complete"] == 2
    rows = sdsp.read(TINY).head(50)
    rows.to_csv("rows.csv", index=False)
    refused = run("predict", "runs/mine", "rows.csv", "--out", "scores.csv")
    assert (refused.returncode, "--plugin" in refused.stderr) == (2, True)
    exported = run_json(*export)
    expected = sdsp.load(exported["model"], plugin=plugin).score(rows)
    plugin.unlink()
    serve = (
        "import sys, pandas; from sdsp.export.serving import _load_pyfunc;"
        "print(*_load_pyfunc(sys.argv[1]).predict(pandas.read_csv('rows.csv')))"
    )
    served = subprocess.check_output(
        [sys.executable, "-c", serve, f"{exported['mlflow']}/data/model"]
    )
    assert_allclose(list(map(float, served.split())), expected, atol=1e-6)
