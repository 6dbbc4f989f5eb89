"""onnxruntime gives the scores that the training gave."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose

import sdsp
from sdsp.api.export import export
from sdsp.export import onnx_file
from sdsp.export.onnx_inputs import onnx_inputs
from sdsp.models import Backbone
from sdsp.models.layers import Towers
from sdsp.spec.keys import is_maskable

NO_IDS = {"data.categorical": [], "data.multi_valued": {}, "data.aliases": {}}
MASK = {"home": ["home", "feed"], "feed": ["feed"], "shop": ["shop"]}
MASKED = {"selection.method": "fixed", "selection.mask": MASK}
RECIPE = {
    "model.cross_fields": ["item", "user"],
    "model.cross_history": 4,
    "training.averaging": 0.25,
    "training.grading": 2,
    "data.positive_above": 0.5,
}


def run(exported, inputs):
    return onnxruntime.InferenceSession(exported.onnx).run(["score"], inputs)[0]


def scores_of(exported, rows):
    return run(exported, onnx_inputs(sdsp.load(exported.model).encoder, rows))


def assert_agrees_with_each_row_alone(exported, rows):
    """Also for the fallback."""
    model = sdsp.load(exported.model)
    rows = rows.head(12).assign(tab=["live", "home", None, "shop-1"] * 3)
    alone = [model.score(rows.iloc[[row]]).item() for row in range(len(rows))]
    for scores in (model.score(rows), scores_of(exported, rows)):
        assert_allclose(scores, alone, rtol=0, atol=1e-5, equal_nan=False)


def test_any_rows_in_any_order_agree_with_training(trained, exported):
    onnx.checker.check_model(exported.onnx, full_check=True)
    one_domain = np.flatnonzero(trained.rows.tab == "feed")
    for chosen in (slice(None), slice(None, None, -1), one_domain, [5], []):
        scores = scores_of(exported, trained.rows.iloc[chosen])
        assert_allclose(scores, trained.scores[chosen], rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "inputs"),
    [
        ({"selection.warmup": 0.5, "selection.interval": 0.5}, "domain ids numbers"),
        (MASKED | {"training.checkpoint": "per_domain"}, "domain ids numbers"),
        (MASKED | {"selection.gate": "paper", "data.numeric": []}, "domain ids"),
        (MASKED | {"selection.gate": "logit", "data.multi_valued": {}}, "domain ids numbers"),
        (RECIPE, "domain ids numbers"),
        (NO_IDS, "domain numbers"),
        (NO_IDS | {"data.multi_valued": {"tags": "|"}, "data.numeric": []}, "domain ids"),
    ],
    ids=["sdsp", "per_domain", "no numbers", "no bags", "recipe", "only numbers", "only a bag"],
)
def test_each_kind_of_mmoe_agrees_with_training(train_with, changes, inputs):
    trained = train_with(changes | {"model.backbone": "mmoe"})
    exported = export(trained.result.ledger.folder)
    assert [value.name for value in onnx.load(exported.onnx).graph.input] == inputs.split()
    assert_allclose(scores_of(exported, trained.rows), trained.scores, rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(Backbone.registry.keys() - {"mmoe", "ple"}))
def test_every_backbone_scores_and_exports_as_it_trained(train_with, name):
    masked = MASKED if is_maskable(name) else {}
    # At the usual rate, M2M's scores go flat on some processors.
    gentle = {"training.batch_size": 32, "training.learning_rate": 0.01}
    trained = train_with(masked | gentle | {"model.backbone": name})
    exported = export(folder := trained.result.ledger.folder)
    for scores in (
        sdsp.predict(folder, trained.rows).scores.score,
        scores_of(exported, trained.rows),
    ):
        assert_allclose(scores, trained.scores, rtol=0, atol=1e-5)
    assert_agrees_with_each_row_alone(exported, trained.rows)


@pytest.mark.slow
def test_a_borrower_exports_with_its_lenders(train_with):
    groups = {"shop": ["shop-1"], "tiny": ["shop-2"]}
    trained = train_with({"data.groups": groups, "data.validation": "few.parquet"})
    exported = export(trained.result.ledger.folder)
    model = sdsp.load(exported.model)
    assert np.count_nonzero(model.network.blend.factors[model.domains.index("tiny")]) > 1
    assert_allclose(scores_of(exported, trained.rows), trained.scores, rtol=0, atol=1e-5)


def test_an_unknown_domain_is_minus_one(trained, exported):
    rows = trained.rows.head(3).assign(tab=["live", None, "feed"])
    model = sdsp.load(exported.model)
    inputs = onnx_inputs(model.encoder, rows)
    assert inputs["domain"].tolist() == [-1, -1, model.domains.index("feed")]
    assert np.isnan(run(exported, inputs | {"domain": np.int32([-2, 3, 4])})).all()
    assert_agrees_with_each_row_alone(exported, trained.rows)


@pytest.mark.slow
def test_a_routed_model_exports_each_group(train_with):
    routed = RECIPE | {"selection.method": "routed", "selection.routes": MASK}
    folder, rows = (trained := train_with(routed)).result.ledger.folder, trained.rows
    scores = scores_of(export(folder), rows)
    assert_allclose(scores, sdsp.predict(folder, rows).scores.score, rtol=0, atol=1e-5)
    assert_agrees_with_each_row_alone(export(folder), rows)
    alone = train_with(RECIPE | {"selection.method": "none", "training.domains": ["feed"]})
    assert_allclose(scores[rows.tab == "feed"], alone.scores, rtol=0, atol=1e-5)


def test_a_domain_that_was_not_trained_gets_nan(train_with, trained):
    subset = train_with({"selection.method": "none", "training.domains": ["home", "shop"]})
    exported = export(subset.result.ledger.folder)
    scores, left_out = scores_of(exported, trained.rows), trained.rows.tab == "feed"
    assert np.isnan(scores[left_out]).all()
    assert_allclose(scores[~left_out], subset.scores, rtol=0, atol=1e-5)
    assert_agrees_with_each_row_alone(exported, trained.rows)
    with pytest.raises(sdsp.InputError, match="without the domain 'feed'"):
        sdsp.predict(exported.model, trained.rows)


def test_shared_weights_are_stored_once_and_prototypes_not_at_all(train_with):
    exported = export(train_with({"selection.method": "sdsp"}).result.ledger.folder)
    stored = sum(np.prod(tensor.dims) for tensor in onnx.load(exported.onnx).graph.initializer)
    assert stored == sum(own.numel() for own in sdsp.load(exported.model).network.parameters())


@pytest.mark.slow
def test_weights_too_large_for_one_file_go_beside_it(trained, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(onnx_file, "MAX_FILE_BYTES", 1000)
        exported = export(trained.result.ledger.folder, out=tmp_path)
    assert (tmp_path / "model.onnx.data").exists()
    assert_allclose(scores_of(exported, trained.rows), trained.scores, rtol=0, atol=1e-5)
    export(trained.result.ledger.folder, out=tmp_path)
    assert not (tmp_path / "model.onnx.data").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "addition", [lambda h: torch.zeros(len(h.T)), lambda h: float(h.shape[1] > 4)]
)
def test_a_backbone_that_traces_wrongly_is_refused(trained, tmp_path, monkeypatch, addition):
    forward = Towers.forward
    monkeypatch.setattr(Towers, "forward", lambda self, h, by: forward(self, h, by) + addition(h))
    with pytest.raises(sdsp.SdspError, match="ple cannot be traced for ONNX"):
        export(trained.result.ledger.folder, out=tmp_path)


def test_the_documented_steps_make_the_inputs_from_encoder_json(trained, exported):
    encoder = json.loads((exported.model / "encoder.json").read_bytes())
    (side,) = encoder["recipe"]["joins"]
    inputs = {"domain": [], "ids": [], "numbers": []}
    for row in trained.rows.to_dict("records"):
        row["item"] = row["item"] if isinstance(row["item"], str) else ""
        for name, values in side["columns"].items():
            row[name] = dict(zip(side["keys"], values, strict=True)).get(row["item"], "")
        row["flag"], row["weight"] = str(row["flag"]).lower(), float(row["weight"] or "nan")
        ids, numbers = [], []
        for name, values in encoder["vocabularies"].items():
            separator, slots, more = encoder["bags"].get(name, (None, 1, {}))
            items = list(filter(None, row[name].split(separator))) if separator else [row[name]]
            found = [values.index(item) + 1 if item in values else 0 for item in items]
            found = found[-slots:] if more.get("latest") == "last" else found
            ids += (found + [-1] * slots)[:slots]
        for name, (values, ranks, has_gaps) in encoder["quantiles"].items():
            gap = np.isnan(row[name])
            numbers += [0.5 if gap else np.interp(row[name], values, ranks)] + [gap] * has_gaps
        inputs["domain"].append(encoder["domains"].index(row["tab"][:4]))
        inputs["ids"].append(ids)
        inputs["numbers"].append(numbers)
    typed = {name: np.array(v, "f4" if name == "numbers" else "i4") for name, v in inputs.items()}
    assert_allclose(run(exported, typed), trained.scores, rtol=0, atol=1e-5)
