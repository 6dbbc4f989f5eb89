"""Roughly how much memory a trial takes, and so how many this machine holds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from sdsp.config import ResourcesConfig, Settings
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset, named_arrays
from sdsp.errors import InputError
from sdsp.spec.spec import Spec
from sdsp.training.stack import can_stack
from sdsp.trials.model_size import size_of

_PROCESS = 500 * 2**20
_COPIES_OF_WEIGHTS = 8  # themselves, a gradient, Adam's two, the best, and a checkpoint of those
_SIZE_KEYS = ("model.", "training.batch_size", "training.averaging")
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class Need(NamedTuple):
    """In bytes, beside the data, of which a node has one copy."""

    process: int
    training: int
    config: TrialConfig

    def stacked(self, stack: int) -> int:
        return self.process + self.training * (stack if can_stack(self.config) else 1)


def within_memory(spec: Spec, data: Dataset) -> ResourcesConfig:
    """The spec's resources, with no more slots, or trials in a stack, than the memory holds."""
    needs, total = largest_needs(spec, data), total_bytes()
    shared = sum(array.nbytes for array in named_arrays(data.splits).values())
    if spec.given.get("oracle.folds"):  # which an oracle always gives. Each process copies a fold
        needs = [own._replace(process=own.process + shared) for own in needs]
    for stack in range(spec.resources.stack, 0, -1):
        most = max(needs, key=partial(Need.stacked, stack=stack))
        if (room := (total - shared) // most.stacked(stack)) > 0:
            return replace(spec.resources, slots=spec.resources.slots or room, stack=stack)
    raise InputError(
        f"A trial of {most.config.backbone} needs about "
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

    def need(params: Settings) -> Need:
        return _need(spec.trial_config(data.encoder.domains, params), data)

    return [need(_largest(spec, branch, need)) for branch in spec.branches()]


def _largest(spec: Spec, branch: Settings, need: Callable[[Settings], Need]) -> Settings:
    names = spec.searched_under(branch)
    params = branch | {name: spec.space[name].extremes[-1] for name in names}
    for name in (name for name in names if name.startswith(_SIZE_KEYS)):
        each = [params | {name: value} for value in spec.space[name].extremes]
        params = max(each, key=lambda own: need(own).training)
    return params


def _need(config: TrialConfig, data: Dataset) -> Need:
    task, settings = config.task, config.training
    size = size_of(lambda: task.new_network(config, data), data.encoder, settings.batch_size)
    copies = (_COPIES_OF_WEIGHTS + 2 * bool(settings.averaging)) * config.method.trainings_at_once
    weights = (size.weights + size.buffers // 2) * copies  # a buffer has no gradient or moments
    rows = task.row_bytes(config, data)
    return Need(_PROCESS + rows.scoring, weights + size.step + rows.training, config)
