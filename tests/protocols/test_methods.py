"""What every selection method must do. A new one is covered as soon as it is registered."""

import pickle
from dataclasses import fields

import numpy as np
import pytest
from support import TINY, untimed

from sdsp.config.identity import read_config, stored_form
from sdsp.protocols.method import Method
from sdsp.spec.loading import load_spec
from sdsp.training.stack import free_keys
from sdsp.trials.run import run_training

# For the keys that have no default.
NEEDED = {
    "fixed": {"selection.mask": {"small": []}},
    "routed": {"selection.routes": {"small": ["friend"]}},
    "custom": {"selection.measure": "means"},
}
MEASURE = "from sdsp.selection import Measure\nclass Means(Measure, name='means'): pass"
BRIEF = {"training.max_epochs": 3, "training.batch_size": 2048}


@pytest.fixture(scope="module", params=list(Method.registry))
def config(request, data, tmp_path_factory):
    plugin = tmp_path_factory.mktemp("measure") / "means.py"
    plugin.write_text(MEASURE)
    own = {"selection.method": request.param, "plugins": plugin} | NEEDED.get(request.param, {})
    return load_spec(TINY | BRIEF | own).trial_config(data.encoder.domains)


@pytest.fixture(scope="module")
def updates(config, data):
    return list(run_training(config, data, checkpoint_seconds=0))


def test_its_fields_are_its_keys_and_survive_being_stored_or_sent(config):
    keys = {key for key in config if key.startswith("selection.")} - {"selection.source_hash"}
    assert keys == {"selection.method", *(f"selection.{own.name}" for own in fields(config.method))}
    assert free_keys(config) <= config.keys()
    for copy in (read_config(stored_form(config)), pickle.loads(pickle.dumps(config))):
        assert (copy, copy.method) == (config, config.method)


def test_every_domain_keeps_itself_and_only_a_chooser_has_rounds(config, updates):
    masks = np.array([update.validation.selected for update in updates])
    assert masks.diagonal(0, 1, 2).all()
    rounds = [update.validation.selections for update in updates[:3]]
    assert rounds == ([0, 1, 2] if config.method.chooses else [0, 0, 0])
    assert [bool(update.outcome) for update in updates] == [False] * (len(updates) - 1) + [True]


def test_it_goes_on_from_a_checkpoint_as_it_would_have(config, data, updates):
    resumed = list(run_training(config, data, checkpoint=updates[0].checkpoint))
    assert untimed(own.validation for own in resumed) == untimed(u.validation for u in updates[1:])
    assert resumed[-1].model == updates[-1].model


def test_it_leaves_out_a_domain_that_is_not_trained(config, data):
    subset = config | {"training.domains": ["small", "friend"], "training.max_epochs": 2}
    *_, last = run_training(subset, data)
    assert last.outcome.test.by_domain["auc"][2] is None
    assert not np.array(last.validation.selected)[2].any()
