import socket

import pytest

from sdsp.errors import InputError
from sdsp.sweep.cluster import ray_cluster


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot join .* {address}"), ray_cluster(address):
            pass


def test_a_url_is_sent_to_submit_without_its_password():
    with (
        pytest.raises(InputError, match="sdsp submit") as refusal,
        ray_cluster("ray://a:hunter2@b"),
    ):
        pass
    assert "hunter2" not in str(refusal.value)
