from sdsp.cluster.health import ClusterHealth

WELL = {"node": "a", "cpus": 4, "gpus": 0, "devices": [], "imports": "yes", "tracking": "yes"}
HEAD = WELL | {"torch": "2.13.0+cpu"}


def test_another_build_of_torch_is_fine_and_another_release_is_not():
    nodes = [HEAD, WELL | {"torch": "2.13.1+cu130"}, WELL | {"node": "b", "torch": "2.11.0"}]
    assert ClusterHealth(nodes, True).problems == [
        "b: torch is 2.11.0 here, and 2.13.0+cpu on the driver's node."
    ]


def test_only_the_drivers_node_has_to_reach_the_tracking_server():
    cut_off = HEAD | {"tracking": "timed out"}
    assert not ClusterHealth([HEAD, cut_off], True).problems
    assert len(ClusterHealth([HEAD, cut_off], True).notes) == 1
    assert "timed out" in ClusterHealth([cut_off, HEAD], True).problems[0]


def test_a_cluster_without_a_token_is_a_problem():
    assert "Token authentication is off" in ClusterHealth([HEAD], False).problems[0]


def test_a_gpu_that_runs_no_kernel_is_a_problem_where_it_would_be_used():
    old = HEAD | {"unusable": ["GPU 0 cannot be used: too old."]}
    offered = ClusterHealth([old | {"gpus": 1}], True)
    for health in (offered, ClusterHealth(offered.to_dict()["nodes"], True)):  # as from a job
        assert [problem[:33] for problem in health.problems] == [
            "a: GPU 0 cannot be used: too old."
        ]
    assert not ClusterHealth([old], True).problems
