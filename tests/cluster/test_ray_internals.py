"""What sdsp relies on among Ray's private names, checked without starting Ray."""

import re
from importlib import import_module
from unittest.mock import Mock

import pytest
import ray
from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray.tune.experiment.trial import _TemporaryTrialState

from sdsp.cluster import ray_internals
from sdsp.files import PACKAGE


def test_no_other_module_uses_a_private_name():
    private = re.compile(r"\bray\._|temporary_state")
    users = [path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert users == ["ray_internals.py"]


@pytest.mark.parametrize("name", ["start_api_server", "start_monitor", "start_log_monitor"])
def test_a_private_cluster_starts_no_dashboard_and_no_monitor(name, monkeypatch):
    """The dashboard is what asks metadata addresses. tests/test_network.py traces a real run."""
    monkeypatch.setattr(services, name, process := Mock())
    with ray_internals.keeping_to_this_machine():
        assert getattr(Node, name)(Mock()) is None
        assert not ray_constants.ENABLE_RAY_CLUSTER
    process.assert_not_called()


def test_the_patches_are_undone():
    before = utils.get_entrypoint_name, utils.set_sigterm_handler, Node.start_head_processes
    with (
        ray_internals.hiding_the_command_line(),
        ray_internals.keeping_our_signal_handlers(),
        ray_internals.noting_heads(),
    ):
        assert utils.get_entrypoint_name() == "sdsp"
        assert ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER
    assert before == (
        utils.get_entrypoint_name,
        utils.set_sigterm_handler,
        Node.start_head_processes,
    )


def test_the_names_that_are_only_read_are_there():
    assert callable(ray._raylet.InnerGcsClient.get_all_node_info)  # GcsClient passes calls on
    assert ray_internals.kill_head(Mock(Node, get_logs_dir_path=lambda: "logs")) == "logs"
    assert ray_internals.actor_of(Mock(temporary_state=_TemporaryTrialState())) is None
    uploads = import_module(ray_internals.UPLOAD_LOGGER)
    assert uploads.default_logger.name == ray_internals.UPLOAD_LOGGER
