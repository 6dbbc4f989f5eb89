"""The best point so far for each domain, and when to give up on a better one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sdsp.config.sections import CheckpointRule
from sdsp.models.trainable import Weights

_WORTH_WAITING = 0.002  # a smaller gain of one domain does not keep all the others training


class Point(NamedTuple):
    value: float
    position: int  # in the training's history
    epoch: float
    weights: Weights


class EarlyStopping:
    def __init__(self, rule: CheckpointRule, patience: float) -> None:
        self.points: list[Point] = []  # each domain's
        self.shared = Point(-float("inf"), 0, 0, {})  # the best for all together
        self._rule, self._patience = rule, patience
        self.seen = 0

    def update(
        self,
        overall: float,
        by_domain: Sequence[float | None],
        epoch: float,
        copy: Callable[[], Weights],
    ) -> None:
        """A domain with no value follows the whole. Those that move together share weights."""
        improved = overall > self.shared.value
        moves = [not self.seen or self._moves(*own, improved) for own in enumerate(by_domain)]
        weights = copy() if any(moves) else {}
        if improved:
            self.shared = Point(overall, self.seen, epoch, weights)
        self.points = [
            Point(value or 0, self.seen, epoch, weights) if moves[domain] else self.points[domain]
            for domain, value in enumerate(by_domain)
        ]
        self.seen += 1

    def _moves(self, domain: int, value: float | None, improved: bool) -> bool:
        if value is None or self._rule == "overall":
            return improved
        if self._rule == "per_domain":
            return value > self.points[domain].value
        return improved or value > self.points[domain].value + _WORTH_WAITING

    def state(self) -> dict[str, Any]:
        every = [self.shared, *self.points]
        return {
            "seen": self.seen,
            "points": [(point.value, point.position, point.epoch) for point in every],
            "weights": {str(point.position): point.weights for point in every},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.seen, weights = state["seen"], state["weights"]
        self.shared, *self.points = (
            Point(value, at, epoch, weights[str(at)]) for value, at, epoch in state["points"]
        )

    def waited(self, epoch: float) -> float:
        return round(epoch - max(point.epoch for point in self.points), 6)

    def out_of_patience(self, epoch: float) -> bool:
        return self.waited(epoch) >= self._patience
