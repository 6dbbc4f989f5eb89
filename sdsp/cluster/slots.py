"""What each trial asks of a cluster, and how many trials it then holds."""

import math
from collections.abc import Callable
from dataclasses import replace

import joblib

from sdsp.config import ResourcesConfig
from sdsp.errors import InputError

Node = dict[str, float]  # its resources, under Ray's names
ON_THE_CLUSTER = "On the cluster, each trial takes"  # `submit` waits for this in a job's log
_MOST_TRIALS_ON_A_GPU = 4


def this_machine() -> Node:
    """Its CPUs. Unlike Ray's own count, joblib's respects CPU affinity."""
    return {"CPU": joblib.cpu_count()}


def fitting(trial: ResourcesConfig, nodes: list[Node]) -> int:
    """How many trials run at once on these nodes."""
    total = 0
    for node in nodes:
        by_gpus = node.get("GPU", 0) * math.floor(1 / trial.gpus) if trial.gpus else math.inf
        total += int(min(node.get("CPU", 0) // trial.cpus, by_gpus))
    return min(trial.slots or total, total)


def settle(
    wanted: ResourcesConfig, nodes: list[Node], can_add_node: Callable[[ResourcesConfig], bool]
) -> ResourcesConfig:
    """With its share of a GPU decided, and refused if no node has or will have room for it."""
    trial = replace(wanted, gpus=_gpu_share(wanted.cpus, nodes)) if wanted.gpus is None else wanted
    if fitting(trial, nodes):
        return trial
    for gpus in (1 / _MOST_TRIALS_ON_A_GPU, 0) if wanted.gpus is None else (wanted.gpus,):
        if can_add_node(replace(wanted, gpus=gpus)):
            return replace(wanted, gpus=gpus)
    most = {kind: max(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")}
    raise InputError(
        f"No node can run a trial with resources.cpus={trial.cpus} and resources.gpus="
        f"{trial.gpus:g}: the most any has is {most['CPU']:g} CPUs and {most['GPU']:g} GPUs, "
        "and the cluster cannot add one that could."
    )


def describe(trial: ResourcesConfig, nodes: list[Node]) -> str:
    room = fitting(trial, nodes)
    return f"{ON_THE_CLUSTER} resources.cpus={trial.cpus} and resources.gpus={trial.gpus:g}. " + (
        f"Its nodes now hold {room} at once." if room else "The autoscaler is adding nodes."
    )


def _gpu_share(cpus: int, nodes: list[Node]) -> float:
    """These models are small, so trials share a GPU as far as there are CPUs to drive them."""
    usable = [node for node in nodes if node.get("GPU") and node.get("CPU", 0) >= cpus]
    if not usable:
        return 0
    per_gpu = min(node["CPU"] // cpus // node["GPU"] for node in usable)
    # Ray counts in ten-thousandths.
    return 10_000 // min(max(per_gpu, 1), _MOST_TRIALS_ON_A_GPU) / 10_000
