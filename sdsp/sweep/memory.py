"""Roughly how much memory a trial takes, and so how many this machine holds."""

from dataclasses import replace

import psutil

from sdsp.config import ResourcesConfig
from sdsp.data.dataset import Dataset, named_arrays
from sdsp.errors import InputError
from sdsp.spec.spec import Spec

_PROCESS = 500 * 2**20
_COPIES_OF_WEIGHTS = 8  # themselves, a gradient, Adam's two, the best, and a checkpoint of those
_BYTES_TO_SHUFFLE_A_ROW, _BYTES_TO_SCORE_A_ROW = 16, 48


def trial_bytes(spec: Spec, data: Dataset) -> int:
    """Beside the data, of which a node has one copy."""
    key = "model.embedding_width"
    width = max(spec.space[key].extremes) if key in spec.space else spec.settings().get(key, 16)
    rows = {name: len(split.labels) for name, split in data.splits.items()}
    weights = sum(data.encoder.table_sizes) * int(width) * 4 * _COPIES_OF_WEIGHTS
    scored = max(rows["validation"], rows["test"]) * _BYTES_TO_SCORE_A_ROW
    each = weights + rows["train"] * _BYTES_TO_SHUFFLE_A_ROW
    return _PROCESS + spec.resources.stack * each + scored


def within_memory(spec: Spec, data: Dataset) -> ResourcesConfig:
    """The spec's resources, with no more slots than this machine has memory for."""
    each, total = trial_bytes(spec, data), psutil.virtual_memory().total
    shared = sum(array.nbytes for array in named_arrays(data.splits).values())
    if not (room := max(total - shared, 0) // each):
        raise InputError(
            f"A trial needs about {(each + shared) / 2**30:,.0f} GiB with its data, and this "
            f"machine has {total / 2**30:,.0f}. Raise data.min_count, or lower data.sample or "
            "model.embedding_width."
        )
    return replace(spec.resources, slots=spec.resources.slots or room)
