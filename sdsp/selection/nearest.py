"""What the methods share that choose among each domain's nearest neighbours."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from sdsp.config import setting
from sdsp.errors import PluginError
from sdsp.protocols.method import ChoosingMethod
from sdsp.selection.bandit import Bandit
from sdsp.selection.distances import Measure
from sdsp.training.selector import Selector


@dataclass(frozen=True)
class NearestMethod(ChoosingMethod):
    free_keys: ClassVar[Sequence[str]] = (
        *ChoosingMethod.free_keys,
        *("epsilon", "epsilon_decay", "epsilon_floor"),
    )
    distance_batches: int = setting(10, ge=1, le=1000)
    epsilon: float = setting(1.0, ge=0, le=1)
    epsilon_decay: float = setting(0.9, ge=0, le=1)
    epsilon_floor: float = setting(0.1, ge=0, le=1)

    @abstractmethod
    def new_measure(self, quotas: Sequence[int], signed: bool) -> Measure: ...

    def selector(
        self, quotas: Sequence[int], signed: bool, random: np.random.Generator
    ) -> Selector:
        bandit = Bandit(len(quotas), random, self.epsilon, self.epsilon_decay, self.epsilon_floor)
        measure = self.new_measure(quotas, signed)
        return NearestSelector(measure, bandit, quotas, self.distance_batches)


class NearestSelector(Selector):
    """A bandit picks among each domain's nearest neighbours."""

    def __init__(
        self, measure: Measure, bandit: Bandit, quotas: Sequence[int], batches: int
    ) -> None:
        super().__init__()
        self.measure, self._bandit, self._quotas = measure, bandit, quotas
        self._recent: deque[list[Tensor]] = deque(maxlen=batches)
        self.remembered, self.loss_weight = batches, measure.loss_weight

    @property
    def epsilon(self) -> float:
        return self._bandit.epsilon

    @property
    def unreliable(self) -> Sequence[int]:
        return self.measure.unreliable

    def observes(self, steps_left: int, sparingly: bool) -> bool:
        return steps_left < self.remembered or self.measure.learns_at(steps_left, sparingly)

    def summarise(self, hidden: Sequence[Tensor]) -> tuple[list[Tensor], Tensor | None]:
        if [h.shape[1:] for h in hidden] != [(quota,) for quota in self._quotas]:
            raise PluginError(
                "To select, a backbone must return each domain's mix, [units, rows], as `hidden`."
            )
        summary = self.measure.forward(hidden)
        if not (isinstance(summary, tuple) and len(summary) == 2):
            raise PluginError("A measure must return a pair: its points, and a loss or None.")
        return summary

    def remember(self, points: Sequence[Tensor]) -> None:
        self._recent.append([p.detach() for p in points])

    @torch.no_grad()
    def distances(self) -> np.ndarray:
        """The mean over recent batches; NaN for a domain that was collapsed in all of them."""
        each = [self.measure.distances(torch.stack(points).mT) for points in self._recent]
        return torch.stack(each).nanmean(0).cpu().numpy()

    def choose(self, selected: np.ndarray, rewards: Sequence[float | None]) -> np.ndarray:
        return self._bandit.choose(selected, rewards, self.distances())

    def get_extra_state(self) -> dict[str, Any]:
        """Joins the prototypes' weights in `state_dict`."""
        return {"bandit": self._bandit.state(), "recent": list(self._recent)}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._bandit.restore(state["bandit"])
        self._recent.extend(state["recent"])
