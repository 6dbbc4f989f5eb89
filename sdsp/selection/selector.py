"""The selection methods, as the training loop sees them."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sdsp.config import CHOOSING, SelectionConfig
from sdsp.errors import PluginError
from sdsp.selection.bandit import Bandit
from sdsp.selection.distances import Measure
from sdsp.selection.prototypes import Prototypes


class Selector(nn.Module):
    """For methods that choose no experts: the mask stays as it began."""

    selects = False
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

    def choose(self, selected: np.ndarray, rewards: Sequence[float | None]) -> np.ndarray:
        return selected


class RandomSelector(Selector):
    """Each round, a domain takes itself and any subset of the others."""

    selects = True

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__()
        self._random = random

    def choose(self, selected: np.ndarray, rewards: Sequence[float | None]) -> np.ndarray:
        return (self._random.random(selected.shape) < 0.5) | np.eye(len(selected), dtype=bool)


class NearestSelector(Selector):
    """A bandit picks among each domain's nearest neighbours."""

    selects = True

    def __init__(
        self, measure: Measure, bandit: Bandit, quotas: Sequence[int], batches: int
    ) -> None:
        super().__init__()
        self.measure, self._bandit, self._quotas = measure, bandit, quotas
        self._recent: deque[list[Tensor]] = deque(maxlen=batches)
        self.remembered = batches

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


def first_mask(mask: dict[str, list[str]] | None, domains: list[str]) -> np.ndarray:
    listed = mask or {}
    return np.array([[other in listed.get(own, domains) for other in domains] for own in domains])


def make_selector(
    config: SelectionConfig, quotas: Sequence[int], signed: bool, random: np.random.Generator
) -> Selector:
    """Over the domains that are trained on, each with its quota of rows."""
    if config.method not in CHOOSING:
        return Selector()
    if config.method == "random":
        return RandomSelector(random)
    simpler = Measure.registry[config.measure] if config.measure else Measure
    measure = Prototypes(config, quotas, signed) if config.method == "sdsp" else simpler(quotas)
    return NearestSelector(
        measure, Bandit(config, len(quotas), random), quotas, config.distance_batches
    )
