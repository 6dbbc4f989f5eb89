"""The part of a selection method that watches a training's batches."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn


class Selector(nn.Module):
    """As it stands here, it watches nothing and leaves each choice to the method."""

    loss_weight = 1.0  # of the term that `summarise` gives
    remembered = 0  # the batches before a validation that its distances come from

    @property
    def epsilon(self) -> float | None:
        return None

    @property
    def unreliable(self) -> Sequence[int]:
        return ()

    def observes(self, steps_left: int, sparingly: bool) -> bool:
        """Whether it needs the batch after which so many are left until the next validation."""
        return False

    def summarise(self, hidden: Sequence[Tensor]) -> tuple[list[Tensor], Tensor | None]:
        """A training batch's representations as points, and maybe a term for its loss."""
        return [], None

    def remember(self, points: Sequence[Tensor]) -> None:
        """Keep a batch's points for `distances`."""

    def distances(self) -> np.ndarray | None:
        return None

    def choose(self, selected: np.ndarray, rewards: Sequence[float | None]) -> np.ndarray | None:
        """The next mask, or None for the method's own `choose` to say."""
        return None
