import pytest
from scripted_plans import play, searching
from support import RATES, TINY

from sdsp.ledger.ledger import Ledger


@pytest.fixture
def searched(tmp_path):
    """The ledger of a sweep of three scripted trials."""
    with searching(tmp_path, TINY | RATES | {"search.trials": 3}) as plan:
        play(plan)
    return Ledger(tmp_path)


@pytest.fixture
def no_drawing(monkeypatch):
    """It takes most of a writer's time, and has tests of its own."""
    monkeypatch.setattr("sdsp.tracking.view.figures_of", lambda result: {})
    monkeypatch.setattr("sdsp.tracking.writer.trials_with_figures", lambda result: set())
