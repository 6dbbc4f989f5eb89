import socket

import psutil
import pytest

from sdsp.cluster.connection import ray_cluster
from sdsp.errors import InputError, SdspError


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


@pytest.mark.slow
def test_a_start_that_times_out_is_one_message_and_leaves_no_process(monkeypatch):
    monkeypatch.setenv("RAY_gcs_server_port_wait_time_s", "0")
    before = psutil.Process().children()
    with pytest.raises(SdspError, match=r"Ray did not start: .* logs are in"), ray_cluster(None):
        pass
    assert set(psutil.Process().children()) <= set(before)
