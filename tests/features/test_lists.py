"""Lists and vectors give the same data and the same scores in any form."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
import torch
from logs import BRIEF, click_log, drafted
from numpy.testing import assert_allclose
from pyarrow import parquet

import sdsp
from sdsp.columns import parsing
from sdsp.columns.lists import Items
from sdsp.data.loading import load_dataset
from sdsp.errors import InputError
from sdsp.export.onnx_inputs import onnx_inputs
from sdsp.models.embeddings import Embeddings
from sdsp.spec.loading import load_spec

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(3)
LOG = click_log().drop(columns="tags")
SEEN = [RANDOM.integers(1, 30, size).tolist() for size in RANDOM.integers(1, 5, len(LOG))]
VECTORS = RANDOM.normal(size=(len(LOG), 4)).round(3)
LISTS = {
    "pipe": lambda items: "|".join(map(str, items)),
    "space": lambda items: " ".join(map(str, items)),
    "comma": lambda items: ", ".join(map(str, items)),
    "python": lambda items: str([*map(str, items), None]),
    "numpy": lambda items: str(np.array(items)),
    "numpy scalars": lambda items: str(list(np.array(items))),
    "spark": lambda items: f"WrappedArray({', '.join(map(str, items))})",
    "hive": lambda items: "\x02".join(map(str, items)),
    "path": lambda items: " > ".join(map(str, items)),
    "postgres": lambda items: "{" + ",".join(map(str, items)) + "}",
    "floats": lambda items: [*map(float, items), np.nan],
    "left padded": lambda items: [0] * (20 - len(items)) + items,
    "right padded": lambda items: "|".join(map(str, items + [-1] * (20 - len(items)))),
}


def encoded(folder, **columns):
    parquet.write_table(pa.table({**LOG, **columns}), folder / "log.parquet")
    draft = sdsp.init(
        folder / "log.parquet", domain="tab", label="click", out=folder / "a.yaml", force=True
    )
    return load_dataset(load_spec(draft.path).settings()).splits["train"].rows


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return encoded(tmp_path_factory.mktemp("lists"), h=SEEN, v=list(VECTORS))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    log = LOG.assign(
        h=list(map(LISTS["pipe"], SEEN)),
        w=[f"a:{share:.2f}|b:{1 - share:.2f}" for share in RANDOM.random(len(LOG))],
        v=list(map(str, VECTORS.tolist())),
    )
    sdsp.train(drafted(folder, log).path, BRIEF, out=folder / "run", progress=False)
    return folder / "run", log.head(200)


@pytest.mark.parametrize("form", LISTS)
def test_a_list_in_any_form_trains_and_scores_alike(tmp_path, clean, trained, form):
    cells = list(map(LISTS[form], SEEN))
    assert np.array_equal(encoded(tmp_path, h=cells).ids, clean.ids)
    model, rows = sdsp.load(trained[0]), trained[1]
    assert model.score(rows.assign(h=cells[:200])).equals(model.score(rows))
    assert not model.score(rows.assign(h="")).equals(model.score(rows))


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("""['Sci Fi', "Children's", 'a, b', 'None']""", ["Sci Fi", "Children's", "a, b", "None"]),
        (json.dumps(["Köln", 'a"b', None]), ["Köln", 'a"b']),
        ("[Science Fiction, Drama]", ["Science Fiction", "Drama"]),
        ("[None, 3, null, nan, 4]", ["3", "4"]),
        ("(no genres listed)", ["(no genres listed)"]),
        ("[Live]|[Explicit]", ["[Live]", "[Explicit]"]),
        ('{"a": 0.5, "b": 2}', ["a:0.5", "b:2"]),
        ("[]", []),
    ],
)
def test_brackets_and_quotes_are_no_part_of_an_item(cell, items):
    assert Items.of(pa.array([cell]), "|").text.to_pylist() == items


def test_maps_and_pairs_of_parquet_are_items_with_weights():
    pairs = pa.array([[{"id": 7, "w": 0.5}, {"id": 8, "w": 2}], None])
    mapped = pa.array([[(7, 0.5), (8, 2)], None], pa.map_(pa.int64(), pa.float64()))
    for column in (pairs, mapped):
        items = Items.of(parsing.as_text(column).dictionary, "|").with_weights()
        assert (items.text.to_pylist(), items.weights.tolist()) == (["7", "8"], [0.5, 2])


@pytest.mark.parametrize(("latest", "kept"), [("last", slice(-2, None)), ("first", slice(2))])
def test_a_long_list_keeps_its_latest_items_and_the_cut_is_counted(tmp_path, latest, kept):
    spec = drafted(tmp_path, LOG.assign(h=list(map(LISTS["pipe"], SEEN)))).path
    short = {"data.multi_valued": {"h": {"length": 2, "latest": latest}}, "data.history": []}
    data = load_dataset(load_spec(spec, short).settings())
    cut = f"in training with over 2 items in h, of which the {latest} are used"
    assert data.noted[cut] == sum(len(own) > 2 for own in SEEN[:1200])
    whole, ends = (LOG.assign(h=own) for own in (SEEN, [own[kept] for own in SEEN]))
    assert np.array_equal(data.encoder.encode(whole)[0].ids, data.encoder.encode(ends)[0].ids)


def test_an_item_0_and_words_with_spaces_are_kept(tmp_path):
    genre = RANDOM.choice(["Science Fiction", "Film Noir"], len(LOG))
    log = LOG.assign(h=[str([item - 1 for item in own]) for own in SEEN], genre=genre)
    schema = load_dataset(load_spec(drafted(tmp_path, log).path).settings()).encoder.schema
    assert "0" in schema.vocabularies["h"]
    assert schema.vocabularies["genre"] == ["Film Noir", "Science Fiction"]


def test_a_new_item_with_a_space_is_one_item(trained):
    model, rows = sdsp.load(trained[0]), trained[1]
    assert model.score(rows.assign(h="1|new item")).equals(model.score(rows.assign(h="1|new")))


def test_ids_of_three_digits_are_no_number_with_thousands(tmp_path):
    seen = [",".join(str(100 + item) for item in own) for own in SEEN]
    roles = drafted(tmp_path, LOG.assign(seen=seen, n=(LOG.index * 4321).map("{:,}".format))).roles
    assert (roles["seen"].kind, roles["n"].kind) == ("multi_valued", "numeric")


def test_weights_make_a_weighted_mean(trained):
    layer = Embeddings([4, 4], 0, 3, [1, 2], [False, True])
    found = layer(torch.tensor([[1, 2, 3, 30, 10]], dtype=torch.int32), torch.empty(1, 0))
    assert torch.allclose(
        found[0], torch.cat([layer.table[1], 0.75 * layer.table[6] + 0.25 * layer.table[7]])
    )
    model, rows = sdsp.load(trained[0]), trained[1]
    assert model.encoder.schema.vocabularies["w"] == ["a", "b"]
    alone, both = (model.score(rows.assign(w=own)) for own in ("a", "a:1|b:1"))
    assert_allclose(model.score(rows.assign(w='{"a": 3, "b": 0}')), alone, atol=1e-6)
    assert abs(alone - both).max() > 1e-4


@pytest.mark.parametrize(
    "spell",
    [
        lambda own: str(own.tolist()),
        str,
        lambda own: f"tensor({own.tolist()}, device='cuda:0')",
        lambda own: " ".join(map(str, own)).replace(".", ","),
        lambda own: " ".join(map(str, own)),
        lambda own: ";".join(map(str, own)).replace(".", ","),
    ],
)
def test_a_vector_in_any_form_becomes_its_numbers(tmp_path, clean, spell):
    assert np.array_equal(encoded(tmp_path, v=list(map(spell, VECTORS))).numbers, clean.numbers)
    assert clean.numbers.shape[1] == 2 + 4


def test_lists_weights_and_vectors_go_through_both_exports(trained):
    import mlflow.pyfunc

    exported, model = sdsp.export(trained[0]), sdsp.load(trained[0])
    rows = trained[1].assign(v=["", *trained[1].v[1:]])
    wanted = model.score(rows)
    (scores,) = onnxruntime.InferenceSession(exported.onnx).run(
        None, onnx_inputs(model.encoder, rows)
    )
    assert_allclose(scores, wanted, atol=1e-5)
    native = rows.astype({"item_id": str}).assign(h=SEEN[:200], v=[None, *VECTORS[1:200].tolist()])
    served = mlflow.pyfunc.load_model(str(exported.mlflow)).predict(native)
    assert_allclose(served, wanted, atol=1e-5)


def test_drift_is_counted_in_files_and_in_requests(trained, caplog):
    rows = trained[1].drop(columns=["ts", "click"])
    rows = rows.assign(price=np.nan, h=["1|999"] * 5 + ["1|2|3|4|5"] * 3 + ["1"] * 192)
    rows.loc[:1, "v"], rows.loc[2, "v"] = "[900, 0, 0, 0]", ""
    wanted = {
        "with no price": 200,
        "with a new or rare item in h": 5,
        "with over 4 items in h, of which the last are used": 3,
        "whose v is far outside the training range": 2,
        "with no v": 1,
    }
    assert sdsp.predict(trained[0], rows).noted == wanted
    assert sdsp.load(trained[0]).score(rows).attrs["noted"] == wanted
    assert "5 with a new or rare item in h" in caplog.text
    for price in (10**7, -1):
        noted = sdsp.predict(trained[0], rows.assign(price=price, h="", v=trained[1].v)).noted
        assert noted == {"whose price is far outside the training range": 200, "with no h": 200}


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("v", "[1, 2, 3]", "row 2: the vector v does not have 4 numbers"),
        ("v", "[1, 2, x, 4]", "row 2: the vector v holds more than finite numbers"),
        ("h", "1|" * 100_001, "row 2: h has over 100,000 items"),
        ("city", "x" * 1_500_000, "row 2: city holds over 1 MiB"),
        ("city", "x" * 5_000_000, "row 2: city holds over 1 MiB"),
    ],
    ids=range(5),
)
def test_a_wrong_or_huge_cell_is_refused_by_name(trained, tmp_path, column, cell, message):
    rows = trained[1].copy()
    rows.loc[1, column] = cell
    rows.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match=message):
        sdsp.predict(trained[0], tmp_path / "new.csv", out=tmp_path / "scores.csv")


def test_a_model_of_an_earlier_format_keeps_the_first_items(trained, tmp_path):
    folder = sdsp.export(trained[0], out=tmp_path / "export").model
    encoder = json.loads((folder / "encoder.json").read_text())
    encoder["bags"]["h"] = ["|", 4]
    (folder / "encoder.json").write_text(json.dumps(encoder))
    for old in (folder, sdsp.export(folder, out=tmp_path / "again").model):
        long, first = (
            sdsp.load(old).score(trained[1].assign(h=h)) for h in ("1|2|3|4|5", "1|2|3|4")
        )
        assert pd.Series.equals(long, first)
