import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import ODD_NAME, SWEEP, run_json, tiny_data, write_spec

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # for the tests' own MLflow clients


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SDSP_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    return tiny_data()


@pytest.fixture(scope="session")
def movielens():
    beside = Path(__file__).parents[2] / "shared/data/ml-1m.zip"
    path = Path(os.environ.get("SDSP_TEST_MOVIELENS", beside))
    if not path.exists():
        pytest.skip("set SDSP_TEST_MOVIELENS to ml-1m.zip")
    return path


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """One real sweep through the CLI, into a relative and awkwardly named folder. Read only."""
    home = tmp_path_factory.mktemp("swept")
    printed = run_json("sweep", write_spec(home, SWEEP), "--out", ODD_NAME, cwd=home)
    return home / ODD_NAME, printed
