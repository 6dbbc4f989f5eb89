"""What every task must do. A new one needs only a small spec here, and fails until it has one."""

import json

import numpy as np
import pytest
from logs import BRIEF, COLUMNS, click_log
from support import untimed
from tastes import ranking_spec, taste_log

import sdsp
from sdsp.config.identity import read_config, stored_form
from sdsp.data.loading import load_dataset
from sdsp.protocols.task import tasks
from sdsp.spec.loading import load_spec
from sdsp.trials.duration import DurationModel
from sdsp.trials.memory import largest_needs
from sdsp.trials.run import run_training

SPECS = {
    "click": lambda: COLUMNS | BRIEF | {"data.path": click_log()},
    "ranking": lambda: ranking_spec(taste_log()),
}


@pytest.fixture(scope="module", params=list(tasks()))
def case(request):
    given = SPECS[request.param]()
    spec = load_spec(given)
    data = load_dataset(spec.settings())
    config = spec.trial_config(data.encoder.domains)
    assert config.task is tasks()[request.param]
    return given, config, data


def test_its_defaults_are_valid_and_its_stored_configs_are_known_as_its_own(case):
    given, config, data = case
    spelled_out = load_spec({**config.task.defaults, **given})
    assert spelled_out.trial_config(data.encoder.domains) == config
    again = read_config(json.loads(json.dumps(stored_form(config))))
    assert (again, again.task) == (config, config.task)


def test_it_reports_its_metrics_and_goes_on_from_a_checkpoint(case):
    _, config, data = case
    first, *rest = run_training(config, data, checkpoint_seconds=0)
    resumed = list(run_training(config, data, checkpoint=first.checkpoint))
    assert untimed(own.validation for own in resumed) == untimed(own.validation for own in rest)
    task, last = config.task, rest[-1]
    assert {*task.metrics, *task.table_metrics} <= last.outcome.test.overall.keys()
    assert len(last.test_logits) == len(data.splits["test"].labels)
    assert set(task.model_files) <= last.model.keys()


def test_its_model_opens_and_scores_each_row_by_itself(case, tmp_path):
    given, config, _ = case
    result = sdsp.train(given, out=tmp_path, progress=False)
    model, rows = sdsp.load(tmp_path), given["data.path"].sample(40, random_state=0)
    assert (type(model), model.config) == (config.task.model_class, result.config)
    together = model.score(rows)
    assert together.nunique() > 20
    np.testing.assert_allclose(model.score(rows[7:9]), together[7:9], atol=1e-5)
    assert config.task.label in sdsp.report(tmp_path).path.read_text()


@pytest.mark.slow
def test_its_time_and_memory_can_be_estimated(case):
    given, config, data = case
    (need,) = largest_needs(load_spec(given), data)
    weights = sum(own.nbytes for own in config.task.new_network(config, data).parameters())
    assert need.training > weights
    assert DurationModel(data, threads=1).seconds([config]) > 0
