"""The best point so far for each domain, and when to give up on a better one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sdsp.models.trainable import Weights


class Point(NamedTuple):
    value: float
    position: int  # in the training's history
    epoch: float
    weights: Weights


class BestPoints:
    def __init__(self, patience: float) -> None:
        self.points: list[Point] = []
        self._patience = patience
        self.seen = 0

    def update(self, values: Sequence[float], epoch: float, copy: Callable[[], Weights]) -> None:
        """Domains that improve together share one copy of the weights."""
        improved = [d for d, v in enumerate(values) if not self.seen or v > self.points[d].value]
        weights = copy() if improved else {}
        self.points = [
            Point(value, self.seen, epoch, weights) if domain in improved else self.points[domain]
            for domain, value in enumerate(values)
        ]
        self.seen += 1

    def state(self) -> dict[str, Any]:
        return {
            "seen": self.seen,
            "points": [(point.value, point.position, point.epoch) for point in self.points],
            "weights": {str(point.position): point.weights for point in self.points},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.seen, weights = state["seen"], state["weights"]
        self.points = [Point(v, at, epoch, weights[str(at)]) for v, at, epoch in state["points"]]

    def waited(self, epoch: float) -> float:
        return round(epoch - max(point.epoch for point in self.points), 6)

    def out_of_patience(self, epoch: float) -> bool:
        return self.waited(epoch) >= self._patience
