"""The writer's own process and the UI, on one store while a plan grows."""

import pytest
from commands import mlflow_runs, store_of, wait_for
from scripted_plans import play, searching
from support import RATES, TINY

import sdsp
from sdsp.tracking.launcher import WriterProcess


@pytest.mark.slow
@pytest.mark.mlflow
def test_the_ui_shows_trials_as_they_end_and_no_step_is_lost(tmp_path, caplog):
    spec = TINY | RATES | {"search.trials": 6, "search.prune": False}
    with searching(tmp_path, spec) as plan:
        writer = WriterProcess(tmp_path, ["sweep"], None)
        play(plan, trials=1)
        with sdsp.ui(tmp_path, port=0) as server:

            def shows_them_all():
                runs = mlflow_runs(server.address)[2]
                return [run.info.status for run in runs] == ["FINISHED"] * plan.trained_now

            for trials in (3, 6):
                play(plan, trials=trials)
                wait_for(shows_them_all)
    assert writer.finish() is None
    assert "Cannot write" not in caplog.text
    client, _, runs = mlflow_runs(store_of(tmp_path))
    curves = (client.get_metric_history(run.info.run_id, "validation_auc") for run in runs)
    assert list(map(len, curves)) == [6] * 6
