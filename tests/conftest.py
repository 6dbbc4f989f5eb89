import gc
import json
import os
import shutil
from collections import defaultdict
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path

import pytest
import torch
from commands import run, run_json
from hypothesis import settings
from pretend_gpu import pretend_gpu
from stand_ins import mlflow_in_process, without_mlflow, without_ray
from support import ODD_NAME, ORACLE, SWEEP, needs, tiny_data, write_spec

gc.set_threshold(50_000)  # each full collection walks all of torch, Ray and MLflow
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # for the tests' own MLflow clients
os.environ["OMP_NUM_THREADS"] = "1"  # idle threads spin, and the other tests need their core
torch.set_num_threads(1)
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
    os.environ.pop(name, None)  # or the tests would write to the developer's own server


COSTLY_FIXTURES = ("swept", "measured", "train_with")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of one file or one costly fixture go to one worker, and the long groups go first."""
    groups = defaultdict(list)
    for item in items:
        shared = [name for name in COSTLY_FIXTURES if name in item.fixturenames]
        group = shared[0] if shared else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
        groups[group].append(item)
        if "gpu" in item.fixturenames:  # the stand-in runs every operator through Python
            item.add_marker(pytest.mark.slow)

    def length(group):
        return [
            any(item.get_closest_marker(mark) for item in group) for mark in ("cluster", "slow")
        ]

    items[:] = chain.from_iterable(sorted(groups.values(), key=length, reverse=True))


@pytest.fixture(autouse=True)
def stand_ins(request):
    """A launch in this process starts Ray or MLflow's writer only where the test is marked so."""
    marked = request.node.get_closest_marker
    with ExitStack() as patches:
        if not marked("ray"):
            patches.enter_context(without_ray())
        if marked("mlflow_in_process"):
            patches.enter_context(mlflow_in_process())
        elif not marked("mlflow"):
            patches.enter_context(without_mlflow())
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SDSP_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    return tiny_data()


@pytest.fixture
def gpu():
    """A real one if there is one, and otherwise a stand-in."""
    with nullcontext() if torch.cuda.is_available() else pretend_gpu():
        yield "cuda:0"


@pytest.fixture
def movielens():
    beside = Path(__file__).parents[2] / "shared/data/ml-1m.zip"
    path = Path(os.environ.get("SDSP_TEST_MOVIELENS", beside))
    needs("ml-1m.zip, or its path in SDSP_TEST_MOVIELENS", path.exists())
    return path


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """One real sweep through the CLI, into a relative and awkwardly named folder. Read only."""
    home = tmp_path_factory.mktemp("swept")
    spec = write_spec(home, SWEEP | {"search.baselines": True})
    printed = run_json("sweep", spec, "--out", ODD_NAME, cwd=home)
    return home / ODD_NAME, printed


@pytest.fixture(scope="session")
def measured(tmp_path_factory):
    """One real oracle through the CLI, on awkwardly named domains. Read only."""
    home = tmp_path_factory.mktemp("measured")
    done = run("oracle", write_spec(home, ORACLE), "--out", ODD_NAME, "--json", cwd=home)
    assert done.returncode == 0, done.stderr
    return home / ODD_NAME, json.loads(done.stdout), done.stderr


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    needs("chromium on PATH", chromium)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        opened, requested = browser.new_page(viewport={"width": 1600, "height": 1000}), []
        opened.on("request", lambda request: requested.append(request.url))
        yield opened
        assert not [
            url for url in requested if url.startswith("http") and "//127.0.0.1:" not in url
        ]
