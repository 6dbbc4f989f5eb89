"""Asking a cluster's autoscaler whether it would add a node for a trial."""

import time

import ray
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply
from ray.experimental.internal_kv import internal_kv_get_gcs_client
from ray.util import placement_group, remove_placement_group

from sdsp.config import ResourcesConfig

_GROUP_LABEL = "ray.io/node-group"  # on the nodes of KubeRay and of the cluster launcher
_ANSWER_SECONDS = 30  # a round takes five
_ROUNDS = 3  # the one before the demand, one that may have begun before it, and one that saw it


def can_add_node(trial: ResourcesConfig) -> bool:
    """Ray does not publish its node types, so this makes the demand and watches what follows."""
    if not any(_GROUP_LABEL in node["Labels"] for node in ray.nodes()):
        return False
    bundle = {"CPU": trial.cpus} | ({"GPU": trial.gpus} if trial.gpus else {})
    demand, head = placement_group([bundle]), internal_kv_get_gcs_client()
    try:
        rounds, latest = set(), time.monotonic() + _ANSWER_SECONDS
        while not demand.wait(0.25):
            state = GetClusterStatusReply.FromString(head.get_cluster_status()).autoscaling_state
            gangs = state.infeasible_gang_resource_requests
            refused = [dict(one.resources_bundle) for gang in gangs for one in gang.requests]
            rounds.add(state.last_seen_cluster_resource_state_version)
            if bundle in refused or len(rounds) >= _ROUNDS:
                return bundle not in refused
            if time.monotonic() > latest:  # no autoscaler is running
                return False
        return True
    finally:
        remove_placement_group(demand)
