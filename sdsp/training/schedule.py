"""When a training validates, and when it also selects."""

import math
from collections.abc import Iterator
from heapq import merge
from itertools import groupby, takewhile
from typing import NamedTuple

from sdsp.config.sections import USUAL_EPOCHS, TrainingConfig
from sdsp.config.trial import TrialConfig
from sdsp.training.sampler import steps_for

_STEPS_UNLESS_LIMITED = 1000  # the least that the default limit on epochs allows
_LONGEST_WAIT = 2  # times the patience, for a scaled subset, whose validations are noisier


class Budget(NamedTuple):
    """In a training's own epochs."""

    epochs: int
    patience: float
    widest_gap: int  # validation intervals that a long training may skip

    @classmethod
    def of(
        cls,
        training: TrainingConfig,
        steps_per_epoch: int,
        stretch: float = 1,
        wait: float | None = None,
    ) -> "Budget":
        """Epochs that are shorter by `stretch` get the same limit in steps, and the same patience.

        That is unless `wait` gives a factor for the patience.
        """
        patience = training.patience * (wait or stretch)
        patience = max(patience, training.patience_steps / steps_per_epoch)
        if training.max_epochs is None:
            stretch = max(stretch, _STEPS_UNLESS_LIMITED / (USUAL_EPOCHS * steps_per_epoch))
        epochs = math.ceil(round((training.max_epochs or USUAL_EPOCHS) * stretch, 6))
        return cls(epochs, round(patience, 6), int(stretch))


def budget_of(config: TrialConfig, rows_of_all: int, share: float, steps_per_epoch: int) -> Budget:
    """A subset has shorter epochs, and must not be stopped sooner for that."""
    training = config.training
    stretch = max(steps_for(rows_of_all, training.batch_size) / steps_per_epoch, 1)
    wait = min(1 / share, _LONGEST_WAIT) if training.scale_to_subset else None
    return Budget.of(training, steps_per_epoch, stretch, wait)


class ValidationStep(NamedTuple):
    step: int
    epoch: float  # as asked for, not rounded to steps, so that batch sizes can be compared
    selects: bool


def validation_steps(
    budget: Budget, steps_per_epoch: int, interval: float, rounds: tuple[float, float] | None
) -> Iterator[ValidationStep]:
    """A round of selection validates too, since it needs rewards. The last is at the budget's end.

    A long training may skip some intervals, but never a tenth of its length so far.
    """

    def indices() -> Iterator[int]:
        index = 0
        while True:
            yield index
            index += min(max(index // 10, 1), budget.widest_gap)

    def series(first: float, interval: float, selects: bool) -> Iterator[ValidationStep]:
        epochs = (round(first + index * interval, 6) for index in indices())
        for epoch in takewhile(lambda epoch: epoch < budget.epochs, epochs):
            yield ValidationStep(max(1, round(epoch * steps_per_epoch)), epoch, selects)

    every = merge(
        series(interval, interval, selects=False),
        series(*rounds, selects=True) if rounds else (),
        [ValidationStep(budget.epochs * steps_per_epoch, float(budget.epochs), False)],
    )
    for step, group in groupby(every, key=lambda due: due.step):
        together = list(group)
        epoch = together[-1].epoch or step / steps_per_epoch
        yield ValidationStep(step, epoch, any(due.selects for due in together))
