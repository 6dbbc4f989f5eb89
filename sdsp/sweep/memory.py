"""Roughly how much memory a trial takes, and so how many this machine holds."""

from dataclasses import replace

import psutil

from sdsp.config import ROUTING, ResourcesConfig
from sdsp.data.dataset import Dataset, named_arrays
from sdsp.errors import InputError
from sdsp.spec.spec import Spec
from sdsp.tasks import RANKING, task_of

_PROCESS = 500 * 2**20
_COPIES_OF_WEIGHTS = 8  # themselves, a gradient, Adam's two, the best, and a checkpoint of those
_BYTES_TO_SHUFFLE_A_ROW, _BYTES_TO_SCORE_A_ROW, _BYTES_FOR_A_ROWS_HISTORY = 16, 48, 80
_BYTES_FOR_A_PAIR = 200  # its places in the catalogue, and its share of the fixed negatives
_TRAININGS_AT_ONCE = 3  # with routes: the shared one, a warm-up, and a branch or a group


def trial_bytes(spec: Spec, data: Dataset) -> int:
    """Beside the data, of which a node has one copy."""

    def most(key: str) -> float:
        plain = [spec.settings().get(key) or 0]
        return float(max(spec.space[key].extremes if key in spec.space else plain))

    rows = {name: len(split.labels) for name, split in data.splits.items()}
    width = int(most("model.embedding_width") + most("model.cross_history") / 2)
    copies = _COPIES_OF_WEIGHTS + 2 * bool(most("training.averaging"))
    weights = data.embedding_rows * width * 4 * copies
    if any(spec.settings(branch)["selection.method"] in ROUTING for branch in spec.branches()):
        weights *= _TRAININGS_AT_ONCE
    if task_of(spec.given) is RANKING:
        weights *= len(data.encoder.domains) if _has_tables_by_domain(spec) else 1
        return _PROCESS + weights + sum(rows.values()) * _BYTES_FOR_A_PAIR
    scored = max(rows["validation"], rows["test"]) * _BYTES_TO_SCORE_A_ROW
    each = weights + rows["train"] * (
        _BYTES_TO_SHUFFLE_A_ROW + _BYTES_FOR_A_ROWS_HISTORY * bool(most("model.cross_history"))
    )
    return _PROCESS + spec.resources.stack * each + scored


def _has_tables_by_domain(spec: Spec) -> bool:
    apart = {"model.backbone": "ncf", "model.ablation": "single_target"}
    return any(v in spec.space.get(key, [spec.given.get(key)]) for key, v in apart.items())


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
