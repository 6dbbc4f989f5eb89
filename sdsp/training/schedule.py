"""When training pauses to validate and to select."""

import math
from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from itertools import groupby, takewhile
from typing import NamedTuple

from sdsp.config import SelectionConfig, TrainingConfig


def stretched(training: TrainingConfig, factor: float) -> TrainingConfig:
    """For epochs shorter by `factor`: the same budget and patience, counted in steps."""
    epochs = math.ceil(round(training.max_epochs * factor, 6))
    return replace(training, max_epochs=epochs, patience=round(training.patience * factor, 6))


class Pause(NamedTuple):
    step: int
    epoch: float  # as asked for, not rounded to steps, so that batch sizes can be compared
    selects: bool


def pauses(
    training: TrainingConfig,
    selection: SelectionConfig | None,
    steps_per_epoch: int,
    widest_gap: int = 1,
) -> Iterator[Pause]:
    """Every pause validates, since selection needs rewards. The last is at `max_epochs`.

    A long training may skip up to `widest_gap` intervals, but never a tenth of its length so far.
    """

    def indices() -> Iterator[int]:
        index = 0
        while True:
            yield index
            index += min(max(index // 10, 1), widest_gap)

    def series(first: float, interval: float, selects: bool) -> Iterator[Pause]:
        epochs = (round(first + index * interval, 6) for index in indices())
        for epoch in takewhile(lambda epoch: epoch < training.max_epochs, epochs):
            yield Pause(max(1, round(epoch * steps_per_epoch)), epoch, selects)

    every = merge(
        series(training.validation_interval, training.validation_interval, selects=False),
        series(selection.warmup, selection.interval, selects=True) if selection else (),
        [Pause(training.max_epochs * steps_per_epoch, float(training.max_epochs), False)],
    )
    for step, group in groupby(every, key=lambda pause: pause.step):
        together = list(group)
        epoch = together[-1].epoch or step / steps_per_epoch
        yield Pause(step, epoch, any(pause.selects for pause in together))
