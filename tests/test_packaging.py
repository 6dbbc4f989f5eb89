"""The package as users install it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sdsp

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def files_in(package):
    found = (p for p in package.rglob("*") if p.is_file() and p.parent.name != "__pycache__")
    return {path.relative_to(package).as_posix() for path in found}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("sdsp", "sweeps"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        call(*git, *arguments)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_is_whole_and_sweeps(source, tmp_path, route):
    requirement = f"git+{source.as_uri()}"
    if route == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement)
    presets = {f"presets/{name}" for name in files_in(ROOT / "sweeps")}
    assert files_in(site / "sdsp") == files_in(ROOT / "sdsp") | presets

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(sys.executable, "-c", "import sdsp; print(sdsp.__file__)", **outside)
    assert sdsp.__version__ in call(site / "bin/sdsp", "--version", **outside)
    if route == "git":
        return  # it has the wheel's files
    small = "data.domains={a: {rows: 900, world: a}, b: {rows: 900, world: b}}"
    short = [small, "search.trials=1", "training.max_epochs=2", "--out", "out", "--json"]
    printed = json.loads(call(site / "bin/sdsp", "sweep", "demo", *short, **outside))
    assert printed["trials"]["complete"] == 1
    assert list(tmp_path.glob("out/mlartifacts/*/artifacts/summary.html"))
