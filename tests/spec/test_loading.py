import re

import pytest

from sdsp.errors import InputError
from sdsp.spec.documents import presets
from sdsp.spec.loading import load_spec
from sdsp.spec.space import Choices, Range

DOMAINS = ["young", "middle", "senior"]


def config(*overrides):
    return load_spec("movielens", overrides).trial_config(DOMAINS)


@pytest.mark.parametrize(
    ("name", "domains"), [("demo", 3), ("movielens", 3), ("movielens-ages", 7)]
)
def test_presets_search_the_five_settings(name, domains):
    spec = load_spec(name)
    spec.check_space(list("abcdefg"[:domains]))
    assert {key.split(".")[1] for key in spec.space} == {
        *("gamma", "learning_rate", "prototypes", "batch_size", "experts")
    }


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("selection.gama=1", "Did you mean selection.gamma?"),
        ("trainig.seed=1", "Did you mean training.seed?"),
        ("training.lr=1", "Did you mean training.learning_rate?"),
        ("model.gamma=1", "Did you mean selection.gamma?"),
        ("search.space.training.batchsize=[2]", "Did you mean search.space.training.batch_size?"),
        ("model.backbone=moe", "Did you mean mmoe?"),
        ("training.learning_rate=0", "training.learning_rate: 0 is not valid"),
        ("training.learning_rate=.nan", "finite"),
        ("training.learning_rate=0,01", "training.learning_rate: '0,01' is not valid"),
        ("training.batch_size=1.5", "training.batch_size: 1.5 is not valid"),
        ("training.seed=true", "training.seed: True is not valid"),
        ("training.seed", "key=value"),
        ("training=3", "training is a section"),
        ("model.experts=[1,", "not valid YAML"),
        ("model.experts=2", "leaves the domain 'senior' without an expert"),
        ("model.experts=[1,0,2]", "leaves the domain 'middle' without an expert"),
        ("model.experts=[1,1]", "2 counts for 3 domains"),
        ("model.experts=99999", "1 to 1024"),
        ("training.batch_size=2", "cannot hold a row from each of 3 domains"),
        ("search.space.model.experts={low: 2, high: 5}", "without an expert"),
        ("search.space.training.seed=[1, -1]", "training.seed: -1 is not valid"),
        ("search.space.training.seed=[]", "a list of choices"),
        ("search.space.training.l2={low: 0, high: 1, log: true}", "above 0"),
        ("search.space.training.l2={low: 1, hihg: 2}", "Did you mean high?"),
        ("search.space.training.l2={low:1,high:2}", "a space after each colon"),
        ("search.space.model.backbone={low: mmoe, high: ple}", "a range needs numbers"),
        ("search.space.data.split_seed=[1, 2]", "compared on the same rows"),
        ("data.domains={a: {rows: 5, wrld: a}}", "data.domains.a.w"),
    ],
)
def test_a_mistake_is_refused_by_name(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_spec("movielens", [override]).check_space(DOMAINS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a spec"),
        ("model: {backbone: ple}", "needs data.source"),
        ("data:\n\tsource: movielens", "line 2"),
        ("data: {source: movielens}\ndata: {path: x}", "duplicate key"),
        ("data: {source: movielens}\ndata.source: synthetic", "given twice"),
        ("data: {source: movielens}\nmodle: {experts: 3}", "Did you mean model.experts?"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load_spec(tmp_path / "spec.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = presets()["movielens"].read_text()
    (tmp_path / "spec.yaml").write_text(text, encoding, newline="\r\n")
    assert load_spec(tmp_path / "spec.yaml") == load_spec("movielens")


def test_a_path_in_a_file_is_relative_to_it_and_an_override_is_plain_text(tmp_path):
    (tmp_path / "spec.yaml").write_text("data: {source: movielens, path: ml.zip}")
    assert load_spec(tmp_path / "spec.yaml").given["data.path"] == f"{tmp_path}/ml.zip"
    assert load_spec("movielens", ["data.path=1e3 #x"]).given["data.path"] == "1e3 #x"


def test_an_override_pins_a_key_and_any_key_can_be_searched():
    overrides = ["selection.gamma=1e-3", "search.space.model.backbone=[mmoe,ple]"]
    spec = load_spec("movielens", [*overrides, "search.space.training.l2={low: 0, high: 1}"])
    assert "selection.gamma" not in spec.space
    assert spec.given["selection.gamma"] == 0.001
    assert spec.space["model.backbone"] == Choices(["mmoe", "ple"])
    assert spec.space["training.l2"] == Range(0.0, 1.0)


def test_keys_that_are_not_read_are_dropped(caplog):
    assert "selection.gamma" not in load_spec("movielens", ["selection.method=none"]).space
    assert not caplog.messages
    assert config("selection.method=none", "selection.gamma=1") == config("selection.method=none")
    assert "selection.gamma has no effect" in caplog.text
    assert "model.private_experts" in config("model.backbone=ple").keys() - config().keys()


def test_a_method_gives_way_to_a_backbone_without_experts_unless_both_are_asked_for():
    assert config("model.backbone=star")["selection.method"] == "none"
    assert "selection.gamma" not in load_spec("movielens", ["model.backbone=star"]).space
    both = load_spec("movielens", ["search.space.model.backbone=[star,ple]"])
    methods = [both.trial_config(DOMAINS, own)["selection.method"] for own in both.branches()]
    assert methods == ["none", "sdsp"]
    asked = {"model.backbone": "star", "selection.method": "sdsp"}
    for spec, overrides in [("movielens", asked), (asked | {"data.source": "synthetic"}, {})]:
        with pytest.raises(InputError, match="star has no experts"):
            load_spec(spec, overrides)


def test_one_training_has_one_spelling():
    assert config("model.experts=[2,1,1]") == config("model.experts=4")
    assert config("model.experts=null") == config("resources.cpus=2", "training.patience=4")
    assert config("model.experts=[1,2,1]")["model.experts"] == [1, 2, 1]
    assert config("selection.method=none", "model.experts=1")["model.experts"] == 1


def test_a_trials_config_replaces_the_specs_values_and_overrides_replace_both():
    domains = ["a", "b", "c"]
    trial = load_spec("movielens", ["model.backbone=ple", "training.l2=0"]).trial_config(domains)
    spec = load_spec("demo", ["training.l2=0.5"], trial)
    assert spec.trial_config(domains) == trial | {"training.l2": 0.5}
    assert (spec.given["data.source"], spec.space) == ("synthetic", {})
