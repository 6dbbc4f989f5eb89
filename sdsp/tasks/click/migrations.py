"""Migrations of the weights in older model folders."""

from statistics import mode

import torch
from torch import Tensor

from sdsp.config.trial import TrialConfig
from sdsp.models.blend import Blend
from sdsp.models.trainable import Weights

_SHARED, _OWN, _TOWERS = "backbone.mix.shared", "backbone.mix.own", "backbone.towers"


def old_fallback(config: TrialConfig, files: list[str], trained: list[int]) -> list[int]:
    """Formats up to 5 name no fallback. It is the mean of these domains, by the first's weights.

    `files` has each domain's file of weights.
    """
    commonest = mode(files[domain] for domain in trained)
    served = [domain for domain in trained if files[domain] == commonest]
    if config.method.routes_domains:  # its weights may never have met the others
        return served
    return list(dict.fromkeys([*served, *trained]))


def upgraded(weights: Weights, lenders: list[int], domains: int) -> Weights:
    """Of a click model. Formats up to 4 have no blend."""
    return Blend.plain(lenders, domains).tensors() | _with_joined_layers(weights)


def _with_joined_layers(weights: Weights) -> Weights:
    """In formats 1 and 2, MMOE and PLE have a weight and a bias for each domain."""
    if f"{_SHARED}.weight" not in weights or f"{_TOWERS}.0.output.weight" not in weights:
        return weights

    def joined(layer: str) -> Tensor:
        return torch.cat([weights[f"{layer}.weight"], weights[f"{layer}.bias"]], 1)

    domains = range(sum(name.startswith(_OWN) for name in weights) // 2)
    return {name: own for name, own in weights.items() if not name.startswith("backbone.")} | {
        _SHARED: joined(_SHARED),
        _OWN: torch.stack([joined(f"{_OWN}.{d}") for d in domains]),
        f"{_TOWERS}.hidden": torch.stack([joined(f"{_TOWERS}.{d}.hidden") for d in domains]),
        f"{_TOWERS}.output": torch.stack([joined(f"{_TOWERS}.{d}.output") for d in domains]),
    }
