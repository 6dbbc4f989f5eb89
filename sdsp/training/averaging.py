"""A running average of the weights, which validates, is kept and scores in their place."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from sdsp.models.network import Network


class Average:
    """Its memory grows with the training, so one setting suits one epoch as well as forty."""

    def __init__(self, network: Network, age: float) -> None:
        """On average, the weights in it are older by `age` times the steps taken so far."""
        self._network, self._power = network, 1 / age - 1
        self.weights = [tensor.clone() for tensor in self._live()]
        self.step = 0  # when it last took the weights in

    def take_in(self, step: int) -> None:
        torch._foreach_lerp_(self.weights, self._live(), 1 - (self.step / step) ** self._power)
        self.step = step

    def restore(self, weights: list[Tensor], step: int) -> None:
        torch._foreach_copy_(self.weights, weights)
        self.step = step

    @contextmanager
    def in_place(self) -> Iterator[None]:
        live = self._live()
        own = [tensor.clone() for tensor in live]
        torch._foreach_copy_(live, self.weights)
        try:
            yield
        finally:
            torch._foreach_copy_(live, own)

    def _live(self) -> list[Tensor]:
        """With the norms' statistics, which a backbone may replace and not only change."""
        return [t for t in self._network.state_dict().values() if t.is_floating_point()]
