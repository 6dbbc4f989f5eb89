import socket

import pytest

from sdsp.errors import InputError
from sdsp.spec.keys import ResourcesConfig
from sdsp.sweep.cluster import ray_cluster, slots_for


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected"),
    [
        ({}, [{"CPU": 8}], (8, 1, 0)),
        ({"cpus": 3}, [{"CPU": 8}, {"CPU": 2}, {"CPU": 3}], (3, 3, 0)),
        ({"slots": 2}, [{"CPU": 8}], (2, 1, 0)),
        ({"slots": 99}, [{"CPU": 8}], (8, 1, 0)),
        ({}, [{"CPU": 16, "GPU": 2}], (8, 1, 0.25)),
        ({}, [{"CPU": 3, "GPU": 1}, {"CPU": 8}], (3, 1, 0.3333)),
        ({"gpus": 0.4}, [{"CPU": 16, "GPU": 2}], (4, 1, 0.4)),
        ({"gpus": 0}, [{"CPU": 16, "GPU": 2}], (16, 1, 0)),
    ],
)
def test_slots_fill_the_nodes(wanted, nodes, expected):
    assert slots_for(ResourcesConfig(**wanted), nodes) == expected


@pytest.mark.parametrize("wanted", [{"cpus": 5}, {"gpus": 0.5}])
def test_a_request_that_no_node_meets_is_refused(wanted):
    with pytest.raises(InputError, match="the most any has is 4 CPUs and 0 GPUs"):
        slots_for(ResourcesConfig(**wanted), [{"CPU": 4}, {"CPU": 4}])


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot join .* {address}"), ray_cluster(address):
            pass
