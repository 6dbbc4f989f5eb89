"""Asking every node of a cluster what it has."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sdsp.cluster.connection import ray_cluster
from sdsp.cluster.node_probe import probe

_ANSWER_SECONDS = 120


def probe_nodes(address: str | None, tracking_uri: str | None) -> tuple[list[dict[str, Any]], bool]:
    """A row for each live node, the driver's first; and whether the cluster is private."""
    with ray_cluster(address) as private:
        here = ray.get_runtime_context().get_node_id()
        alive = (node for node in ray.nodes() if node["Alive"])
        nodes = sorted(alive, key=lambda node: (node["NodeID"] != here, node["NodeManagerAddress"]))
        task = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(probe)
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
        answers = [task.options(scheduling_strategy=at).remote(tracking_uri) for at in places]
        ray.wait(answers, num_returns=len(answers), timeout=_ANSWER_SECONDS)
        rows = [_offered(n) | _answer(answer) for n, answer in zip(nodes, answers, strict=True)]
        return rows, private


def _offered(node: dict[str, Any]) -> dict[str, Any]:
    resources = node["Resources"]
    return {
        "node": node["NodeManagerAddress"],
        "cpus": int(resources.get("CPU", 0)),
        "gpus": int(resources.get("GPU", 0)),
        "memory_gib": round(resources.get("memory", 0) / 2**30, 1),
        "object_store_gib": round(resources.get("object_store_memory", 0) / 2**30, 1),
    }


def _answer(answer: Any) -> dict[str, Any]:
    try:
        return dict(ray.get(answer, timeout=1))
    except ray.exceptions.GetTimeoutError:
        return {"imports": f"no answer in {_ANSWER_SECONDS} seconds"}
    except ray.exceptions.RayError as error:
        return {"imports": str(error).strip().splitlines()[-1]}
