"""Where an export goes, and what it leaves alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import sdsp
from sdsp.api import export as api
from sdsp.api.export import export
from sdsp.export.destination import replacing


def content_of(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def earlier(exported, tmp_path):
    return shutil.copytree(exported.model.parent, tmp_path / "my export #1 é")


def test_the_model_folder_agrees_with_training_wherever_it_is(trained, exported, earlier):
    assert exported.to_dict()["model"] == str(trained.result.ledger.folder / "export/model")
    assert content_of(earlier / "model") == content_of(trained.result.model_folder)
    scores = sdsp.load(earlier / "model").score(trained.rows)
    assert_allclose(scores, trained.scores, rtol=0, atol=1e-5)


def test_an_earlier_export_is_replaced_even_by_its_own_model(earlier):
    (earlier / "mlflow/code/sdsp/__pycache__").mkdir(exist_ok=True)
    (earlier / "mlflow/code/sdsp/__pycache__/errors.pyc").touch()
    (earlier / "model.onnx").write_text("damaged")
    again = export(earlier / "model", out=earlier)
    assert again.onnx.stat().st_size > 1000
    assert not list(earlier.rglob("*.pyc"))


@pytest.mark.parametrize("name", ["notes.txt", "model/notes.txt", "export.json"])
def test_files_of_the_user_are_never_replaced(exported, earlier, tmp_path, name):
    for out in (earlier, tmp_path / "theirs"):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("{}")
        before = content_of(out)
        with pytest.raises(sdsp.InputError, match="earlier export"):
            export(exported.model, out=out)
        assert content_of(out) == before


@pytest.mark.slow
@pytest.mark.parametrize("step", ["writing", "moving"])
def test_a_failure_leaves_the_earlier_export_whole(exported, earlier, monkeypatch, step):
    def full(*_):
        raise OSError(28, "No space left on device")

    def replace(source, target, real=Path.replace):
        return full() if source.match("new/model.onnx") else real(source, target)

    if step == "writing":
        monkeypatch.setattr(api, "write_mlflow_model", full)
    else:
        monkeypatch.setattr(Path, "replace", replace)
    (earlier / "model/model.json").write_text("as it was")
    before = content_of(earlier)
    with pytest.raises(sdsp.InputError, match="No space left"):
        export(exported.model, out=earlier)
    assert content_of(earlier) == before


def test_two_exports_do_not_write_to_one_folder(exported, tmp_path):
    with replacing(tmp_path), pytest.raises(sdsp.InputError, match="Another export"):
        export(exported.model, out=tmp_path)


def test_a_place_that_cannot_be_used_is_refused(exported, tmp_path):
    for folder, out, message in [
        (exported.model, None, "is a model folder"),
        (tmp_path.as_uri(), None, "Say where"),
        (exported.model, tmp_path.as_uri(), "takes a path"),
        (exported.model, exported.onnx, "is a file"),
        (tmp_path, None, "holds no sdsp run"),
    ]:
        with pytest.raises(sdsp.InputError, match=message):
            export(folder, out=out)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_exporting_wakes_no_telemetry_and_copies_no_project(exported, tmp_path):
    for name in ("pyproject.toml", "uv.lock"):
        (tmp_path / name).touch()
    script = (
        "import socket, sys; socket.socket.connect = socket.getaddrinfo = None\n"
        "import sdsp; sdsp.export(sys.argv[1], out='out')\n"
        "from mlflow.telemetry import get_telemetry_client; assert not get_telemetry_client()"
    )
    as_a_user = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, exported.model]
    subprocess.run(command, check=True, cwd=tmp_path, env=as_a_user)
    assert not list(tmp_path.glob("out/**/uv.lock"))
