"""When training pauses to validate and to select."""

from collections.abc import Iterator
from heapq import merge
from itertools import count, groupby, takewhile
from typing import NamedTuple

from sdsp.config import SelectionConfig, TrainingConfig


class Pause(NamedTuple):
    step: int
    epoch: float  # as asked for, not rounded to steps, so that batch sizes can be compared
    selects: bool


def pauses(
    training: TrainingConfig, selection: SelectionConfig | None, steps_per_epoch: int
) -> Iterator[Pause]:
    """Every pause validates, since selection needs rewards. The last is at `max_epochs`."""

    def series(first: float, interval: float, selects: bool) -> Iterator[Pause]:
        epochs = (round(first + index * interval, 6) for index in count())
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
