"""Roughly how much memory a trial takes, and so how many this machine holds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from sdsp.config import ROUTING, ResourcesConfig, Settings
from sdsp.data.dataset import Dataset, named_arrays
from sdsp.errors import InputError
from sdsp.models.network import Network
from sdsp.models.trainable import Trainable
from sdsp.protocols.task import RANKING, task_of
from sdsp.spec.spec import Spec
from sdsp.tasks.click.scoring import shape_of
from sdsp.tasks.ranking.catalogue import Catalogue
from sdsp.tasks.ranking.scoring import make_ranker
from sdsp.training.stack import can_stack
from sdsp.trials.model_size import size_of

_PROCESS = 500 * 2**20
_COPIES_OF_WEIGHTS = 8  # themselves, a gradient, Adam's two, the best, and a checkpoint of those
_BYTES_TO_SHUFFLE_A_ROW, _BYTES_TO_SCORE_A_ROW, _BYTES_FOR_A_ROWS_HISTORY = 16, 48, 80
_BYTES_FOR_A_PAIR = 200  # its places in the catalogue, and its share of the fixed negatives
_TRAININGS_AT_ONCE = 3  # with routes: the shared one, a warm-up, and a branch or a group
_SIZE_KEYS = ("model.", "training.batch_size", "training.averaging")
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class Need(NamedTuple):
    """In bytes, beside the data, of which a node has one copy."""

    process: int
    training: int
    config: Settings

    def stacked(self, stack: int) -> int:
        return self.process + self.training * (stack if can_stack(self.config) else 1)


def within_memory(spec: Spec, data: Dataset) -> ResourcesConfig:
    """The spec's resources, with no more slots, or trials in a stack, than the memory holds."""
    needs, total = largest_needs(spec, data), total_bytes()
    shared = sum(array.nbytes for array in named_arrays(data.splits).values())
    for stack in range(spec.resources.stack, 0, -1):
        most = max(needs, key=partial(Need.stacked, stack=stack))
        if (room := (total - shared) // most.stacked(stack)) > 0:
            return replace(spec.resources, slots=spec.resources.slots or room, stack=stack)
    raise InputError(
        f"A trial of {most.config['model.backbone']} needs about "
        f"{(most.stacked(1) + shared) / 2**30:,.1f} GiB with its data, and this machine allows "
        f"{total / 2**30:,.1f}. Lower model.embedding_width, training.batch_size or data.sample, "
        "raise data.min_count, or use fewer features, domains or experts."
    )


def total_bytes() -> int:
    """The machine's, or the least limit on a control group that holds this process."""
    limits = [psutil.virtual_memory().total]
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # versions 2 and 1
            name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(path[1:])
            for group in (own, *own.parents):  # a container sees its own as the root
                with suppress(OSError, ValueError):  # "max" is none
                    limits.append(int((_GROUPS / controllers / group / name).read_text()))
    return int(min(limits))


def largest_needs(spec: Spec, data: Dataset) -> list[Need]:
    """For each searched backbone and method, with each key at the value that takes most."""
    catalogue = Catalogue.of(data) if task_of(spec.given) is RANKING else None

    def need(params: Settings) -> Need:
        return _need(spec.trial_config(data.encoder.domains, params), data, catalogue)

    return [need(_largest(spec, branch, need)) for branch in spec.branches()]


def _largest(spec: Spec, branch: Settings, need: Callable[[Settings], Need]) -> Settings:
    names = spec.searched_under(branch)
    params = branch | {name: spec.space[name].extremes[-1] for name in names}
    for name in (name for name in names if name.startswith(_SIZE_KEYS)):
        each = [params | {name: value} for value in spec.space[name].extremes]
        params = max(each, key=lambda own: need(own).training)
    return params


def _need(config: Settings, data: Dataset, catalogue: Catalogue | None) -> Need:
    def make() -> Trainable:
        if catalogue:
            return make_ranker(config, catalogue)
        return Network(config, shape_of(data.encoder))

    size = size_of(make, data.encoder, config["training.batch_size"])
    copies = _COPIES_OF_WEIGHTS + 2 * bool(config.get("training.averaging"))
    weights = (size.weights + size.buffers // 2) * copies  # a buffer has no gradient or moments
    if config["selection.method"] in ROUTING:
        weights *= _TRAININGS_AT_ONCE
    rows = {name: len(split.labels) for name, split in data.splits.items()}
    if catalogue:
        return Need(_PROCESS, weights + sum(rows.values()) * _BYTES_FOR_A_PAIR, config)
    scored = max(rows["validation"], rows["test"]) * _BYTES_TO_SCORE_A_ROW
    history = _BYTES_FOR_A_ROWS_HISTORY * bool(config.get("model.cross_history"))
    drawn = rows["train"] * (_BYTES_TO_SHUFFLE_A_ROW + history)
    return Need(_PROCESS + scored, weights + size.step + drawn, config)
