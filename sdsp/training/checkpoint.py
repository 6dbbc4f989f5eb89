"""A training's state as bytes: JSON and tensors in one safetensors file, so no pickle."""

import json
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

_TREE, _TENSOR = "tree", "$tensor"


def pack(state: dict[str, Any]) -> bytes:
    """`state` is anything JSON holds, with tensors anywhere in it."""
    tensors: dict[str, Tensor] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        return {_TENSOR: name}

    tree = bytearray(json.dumps(state, default=set_aside).encode())
    return safetensors.torch.save(tensors | {_TREE: torch.frombuffer(tree, dtype=torch.uint8)})


def unpack(content: bytes, device: torch.device) -> Any:
    tensors = safetensors.torch.load(content)
    return json.loads(
        tensors[_TREE].numpy().tobytes(),
        object_hook=lambda part: tensors[part[_TENSOR]].to(device) if _TENSOR in part else part,
    )
