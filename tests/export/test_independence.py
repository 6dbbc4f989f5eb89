"""A row's score depends only on that row and the saved model. test_mlflow.py has the server's."""

import json

import onnxruntime
import pandas as pd
import pytest
from mixed_rows import mixed_rows, requests
from numpy.testing import assert_allclose

import sdsp
from sdsp.data.files import reading
from sdsp.export.onnx_inputs import onnx_inputs

ROWS = 60


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


@pytest.fixture(scope="module")
def model(exported):
    return sdsp.load(exported.model)


@pytest.fixture(params=["load", "onnx", "frame", "jsonl", "csv"])
def score(request, exported, model, tmp_path):
    session, out = onnxruntime.InferenceSession(exported.onnx), tmp_path / "scores.csv"

    def of_csv(records):
        rows = pd.DataFrame(records)
        rows["tags"] = [own if isinstance(own, str) else "|".join(own) for own in rows.tags]
        rows.to_csv(tmp_path / "new.csv", index=False)
        return predicted(tmp_path / "new.csv")

    def predicted(data):
        return sdsp.predict(exported.model, data, out=out).scores.score

    return {
        "load": lambda rows: model.score(pd.DataFrame(rows)),
        "onnx": lambda rows: session.run(None, onnx_inputs(model.encoder, pd.DataFrame(rows)))[0],
        "frame": lambda rows: predicted(pd.DataFrame(rows)),
        "jsonl": lambda rows: predicted(write_lines(tmp_path / "new.jsonl", rows)),
        "csv": of_csv,
    }[request.param]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_row_scores_alike_in_any_request_and_spelling(model, score, seed):
    plain, records = mixed_rows(ROWS, seed)
    expected = model.score(plain).to_numpy()
    assert len(set(expected.round(4))) > ROWS * 0.8
    for places in requests(ROWS, seed):
        scores = score([records[place] for place in places])
        assert_allclose(scores, expected[places], rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("out", ["scores.csv", "scores.parquet"])
def test_fields_and_types_may_change_along_a_file(exported, model, tmp_path, monkeypatch, out):
    monkeypatch.setattr(reading, "_CHUNK_BYTES", 200)
    plain, records = mixed_rows(ROWS, 2)
    lines = write_lines(tmp_path / "new.jsonl", [*records[:-1], records[-1] | {"note": "007"}])
    done = sdsp.predict(exported.model, lines, out=tmp_path / out)
    assert_allclose(done.scores.score, model.score(plain), rtol=0, atol=1e-5)
    assert (done.rows, *done.scores.columns[-2:]) == (ROWS, "note", "score")
    assert done.scores.note.iloc[-1] == "007"


@pytest.mark.parametrize("other", [1.5, "new", None, True])
def test_a_long_id_is_not_rounded_for_another_rows_sake(trained, exported, tmp_path, other):
    long = (trained.rows.user == str(2**60 + 1)).to_numpy()
    record = json.loads(trained.rows[long].iloc[0].to_json())
    lines = write_lines(tmp_path / "a.jsonl", [record | {"user": id} for id in (2**60 + 1, other)])
    scores = sdsp.predict(exported.model, lines, out=tmp_path / "scores.csv").scores.score
    assert scores[0] == pytest.approx(trained.scores[long][0], abs=1e-5)


def test_a_gap_is_filled_whatever_the_files_decimal_mark(trained, exported, model, tmp_path):
    rows = trained.rows.head(4).assign(item=["3", "4", "5", "6"], weight=[0.5, None, 7.25, None])
    rows.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    form = {"data.separator": ";", "data.decimal": ","}
    done = sdsp.predict(exported.model, tmp_path / "new.csv", form, out=tmp_path / "scores.csv")
    assert_allclose(done.scores.score, model.score(rows.assign(weight=[0.5, 4, 7.25, 6])), 1e-5)


def test_a_row_that_has_all_of_a_side_tables_columns_is_not_unmatched(trained, exported):
    rows = trained.rows.head(2).assign(item="999", brand=["x", None], weight=[1, None])
    noted = sdsp.predict(exported.model, rows).noted
    assert noted["whose item is not in the side table of brand"] == 1
