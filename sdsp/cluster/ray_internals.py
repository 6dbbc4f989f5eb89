"""Every private name of Ray's that sdsp uses. They are why it is held to one release.

If Ray moves one, `patch` raises before anything has started.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node

UPLOAD_LOGGER = "ray._private.runtime_env.packaging"


@contextmanager
def keeping_our_signal_handlers() -> Iterator[None]:
    """Ray's own print a stack dump and exit without a word on how to resume."""
    with (
        patch("ray._private.utils.set_sigterm_handler"),
        patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def hiding_the_command_line() -> Iterator[None]:
    """Ray would record it, with any password in it."""
    with patch("ray._private.utils.get_entrypoint_name", return_value="sdsp"):
        yield


@contextmanager
def keeping_to_this_machine() -> Iterator[None]:
    with (
        # Ray's dashboard process asks cloud metadata addresses where it is, even with the dashboard
        # and usage stats off, and has no switch for that. So it is never started.
        patch.object(Node, "start_api_server", return_value=None),
        # Nor does one machine need the autoscaler, or logs forwarded to the driver.
        patch.object(Node, "start_monitor", return_value=None),
        patch.object(Node, "start_log_monitor", return_value=None),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read when Ray is imported
    ):
        yield


@contextmanager
def noting_heads() -> Iterator[list[Node]]:
    """Yields the heads that Ray begins to start. It forgets one whose start fails."""
    heads, real = [], Node.start_head_processes

    def start(head: Node) -> None:
        heads.append(head)
        real(head)

    with patch.object(Node, "start_head_processes", start):
        yield heads


def kill_head(head: Node) -> str:
    """Returns the folder of its logs."""
    head.kill_all_processes(check_alive=False)
    return str(head.get_logs_dir_path())


def node_sockets(address: str) -> list[str]:
    """The path of each node's socket, asked of a cluster that has not been joined."""
    ensure_token_if_auth_enabled(create_token_if_missing=False)  # without one, the client aborts
    nodes = ray._raylet.GcsClient(address).get_all_node_info(timeout=30).values()
    return [node.raylet_socket_name for node in nodes]


def actor_of(tune_trial: Any) -> Any:
    return tune_trial.temporary_state.ray_actor
