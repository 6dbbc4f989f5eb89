"""A model folder: JSON and safetensors, so that opening one runs no code."""

import json
import zlib
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open

from sdsp.config.identity import read_config, stored_form
from sdsp.config.trial import TrialConfig
from sdsp.data.encoder import Encoder
from sdsp.models.trainable import Weights
from sdsp.plugins import plugin_of

FORMAT = 7
MODEL_FILE = "model.json"  # written last, so a model folder that has it is whole
PLUGIN_FILE = "plugin.py"  # a copy for the user, which opening the model never runs
ENCODER_FILE = "encoder.json"
DAMAGE = (OSError, ValueError, SafetensorError)  # what reading a damaged file raises
_BLOCK_BYTES = 2**22


def model_files(
    config: TrialConfig, encoder: Encoder, weights: Sequence[Weights], fallback: int
) -> dict[str, bytes]:
    """The folder's files by name, given each domain's weights. MODEL_FILE comes last.

    Unknown domains are scored with the weights of the domain `fallback`.
    """
    distinct = {id(own): own for own in weights}
    names = {key: f"weights-{number}.safetensors" for number, key in enumerate(distinct)}
    files = {
        names[key]: safetensors.torch.save({name: tensor.cpu() for name, tensor in own.items()})
        for key, own in distinct.items()
    }
    description = {
        "format": FORMAT,
        "config": stored_form(config),
        "weights": {d: names[id(own)] for d, own in zip(encoder.domains, weights, strict=True)},
        "fallback": encoder.domains[fallback],
        "checksums": {name: checksum([content]) for name, content in files.items()},
    }
    if plugin := plugin_of(config.model_class):
        files[PLUGIN_FILE] = plugin.source
    return files | {
        ENCODER_FILE: encoder.json.encode(),
        MODEL_FILE: json.dumps(description, indent=2).encode(),
    }


def checksum(blocks: Iterable[bytes]) -> int:
    return reduce(lambda so_far, block: zlib.crc32(block, so_far), blocks, 0)


def verified(folder: Path, name: str, description: dict[str, Any]) -> Path:
    """A file of weights. Formats up to 5 have no checksums, so only its layout tells there."""
    if (written := description.get("checksums", {}).get(name)) is not None:
        with (folder / name).open("rb") as file:
            if checksum(iter(lambda: file.read(_BLOCK_BYTES), b"")) != written:
                raise ValueError(f"{name} has changed since it was written")
    return folder / name


def is_whole(folder: Path) -> bool:
    try:
        description = json.loads((folder / MODEL_FILE).read_bytes())
        if weights := set(description.get("weights", {}).values()):
            json.loads((folder / ENCODER_FILE).read_bytes())
        for name in [*weights, *read_config(description.get("config", {})).task.model_files]:
            safe_open(verified(folder, name, description), "numpy")
    except DAMAGE:
        return False
    return True
