"""A running average of the weights, which validates, is kept and scores in their place."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Average:
    """Its memory grows with the training, so one setting suits one epoch as well as forty."""

    def __init__(self, network: nn.Module, age: float, but: Collection[str] = ()) -> None:
        """On average, the weights in it are older by `age` times the steps taken so far."""
        self._network, self._power, self._but = network, 1 / age - 1, but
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
        every = self._network.state_dict().items()
        return [own for name, own in every if own.is_floating_point() and name not in self._but]
