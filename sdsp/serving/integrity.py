"""Whether a model folder is as it was written. The ledger asks too, so this needs no torch."""

import json
import zlib
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sdsp.protocols.task import RANKING, task_of
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE
from sdsp.training.results import MODEL_FILE

ENCODER_FILE = "encoder.json"
DAMAGE = (OSError, ValueError, SafetensorError)  # what reading a damaged file raises
_BLOCK_BYTES = 2**22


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
        ranks = task_of(description.get("config", {})) is RANKING
        for name in [*weights, *[CATALOGUE_FILE] * ranks]:
            safe_open(verified(folder, name, description), "numpy")
    except DAMAGE:
        return False
    return True
