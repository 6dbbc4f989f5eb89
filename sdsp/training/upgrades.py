"""Migrations from model formats 1 and 2, and their checkpoints.

In those, MMOE, PLE and the prototypes had a weight and a bias for each domain, not one of all.
"""

import re
from typing import Any

import torch
from torch import Tensor

from sdsp.models.trainable import Weights

_SHARED, _OWN, _TOWERS = "backbone.mix.shared", "backbone.mix.own", "backbone.towers"
_PROTOTYPES = re.compile(r"measure\.(en|de)coders\.\d+\.(weight|bias)")


def upgraded(weights: Weights) -> Weights:
    """In the order of today's parameters. Any others come back as they are."""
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


def upgraded_checkpoint(state: dict[str, Any], method: str) -> dict[str, Any]:
    network, selector, optimizer = state["network"], state["selector"], state["optimizer"]
    prototypes = list(filter(_PROTOTYPES.fullmatch, selector)) if method == "sdsp" else []
    count = len(optimizer) // 3

    def moments(tensors: list[Tensor]) -> list[Tensor]:
        """Adam has one for each of the network's parameters, and then each of the selector's."""
        if prototypes:
            tensors = [*tensors[: -len(prototypes)], *_joined(tensors[-len(prototypes) :]).values()]
        if upgraded(network) is network:
            return tensors
        names = list(network)[:-1]  # the mask is last
        return [*upgraded(dict(zip(names, tensors, strict=False))).values(), *tensors[len(names) :]]

    means, squares = moments(optimizer[:count]), moments(optimizer[count : 2 * count])
    if len(means) == count and not prototypes:
        return state
    if prototypes:
        selector = _joined([selector.pop(name) for name in prototypes]) | selector
    best = {at: upgraded(weights) for at, weights in state["best"]["weights"].items()}
    return state | {
        "network": upgraded(network),
        "selector": selector,
        "optimizer": [*means, *squares, *optimizer[-1:] * len(means)],
        "best": state["best"] | {"weights": best},
    }


def _joined(layers: list[Tensor]) -> Weights:
    """From each encoder's weight and bias, followed by each decoder's."""
    encoders, decoders = layers[: len(layers) // 2], layers[len(layers) // 2 :]
    return {
        "measure.encoder": torch.cat(encoders[::2], 1),
        "measure.encoder_bias": torch.stack(encoders[1::2]).unsqueeze(1),
        "measure.decoder": torch.cat(decoders[::2]).T,
        "measure.decoder_bias": torch.cat(decoders[1::2]),
    }
