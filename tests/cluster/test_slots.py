import pytest

from sdsp.cluster.slots import fitting, settle
from sdsp.config import ResourcesConfig
from sdsp.errors import InputError


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected"),
    [
        ({}, [{"CPU": 8}], (8, 1, 0)),
        ({"cpus": 3}, [{"CPU": 8}, {"CPU": 2}, {"CPU": 3}], (3, 3, 0)),
        ({"slots": 2}, [{"CPU": 8}], (2, 1, 0)),
        ({"slots": 99}, [{"CPU": 8}], (8, 1, 0)),
        ({}, [{"CPU": 16, "GPU": 2}], (8, 1, 0.25)),
        ({}, [{"CPU": 3, "GPU": 1}, {"CPU": 8}], (3, 1, 0.3333)),
        ({}, [{"GPU": 1}, {"CPU": 8}], (8, 1, 0)),
        ({"gpus": 0.4}, [{"CPU": 16, "GPU": 2}], (4, 1, 0.4)),
        ({"gpus": 0}, [{"CPU": 16, "GPU": 2}], (16, 1, 0)),
    ],
)
def test_slots_fill_the_nodes(wanted, nodes, expected):
    trial = settle(ResourcesConfig(**wanted), nodes, can_add_node=pytest.fail)
    assert (fitting(trial, nodes), trial.cpus, trial.gpus) == expected


@pytest.mark.parametrize("wanted", [{"cpus": 5}, {"gpus": 0.5}])
def test_a_request_that_no_node_meets_is_refused(wanted):
    with pytest.raises(InputError, match="the most any has is 4 CPUs and 0 GPUs"):
        settle(ResourcesConfig(**wanted), [{"CPU": 4}, {"CPU": 4}], lambda trial: False)


@pytest.mark.parametrize(("gpu_nodes", "expected"), [(True, 0.25), (False, 0)])
def test_with_no_worker_up_it_takes_what_the_autoscaler_offers(gpu_nodes, expected):
    trial = settle(ResourcesConfig(), [{"memory": 1}], lambda trial: gpu_nodes or not trial.gpus)
    assert trial.gpus == expected
