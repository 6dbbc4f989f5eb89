"""The epsilon-greedy choice of how many near domains each domain takes (Algorithm 1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class Bandit:
    """An arm is a number of neighbours, worth the highest reward seen with it.

    Exploiting returns to the very set that earned that reward, so only each domain's best set
    over all arms needs remembering.
    """

    def __init__(
        self, domains: int, random: np.random.Generator, epsilon: float, decay: float, floor: float
    ) -> None:
        self.epsilon, self._decay, self._floor, self._random = epsilon, decay, floor, random
        self._best_reward = np.full(domains, -np.inf)
        self._best_set = np.ones((domains, domains), bool)

    def choose(
        self, selected: np.ndarray, rewards: Sequence[float | None], distances: np.ndarray
    ) -> np.ndarray:
        """Credit the current sets with their rewards, and return the next sets [D, D]."""
        earned = np.array(rewards, dtype=float)  # None becomes NaN, which improves on nothing
        improved = earned > self._best_reward
        self._best_reward[improved] = earned[improved]
        self._best_set[improved] = selected[improved]
        chosen = self._best_set.copy()
        for domain in range(len(chosen)):
            if self._random.random() < self.epsilon:
                chosen[domain] = self._explore(domain, distances[domain])
        floor = min(self._floor, self.epsilon)
        self.epsilon = max(floor, self.epsilon * self._decay)
        return chosen

    def state(self) -> list[Any]:
        """All but the generator, which belongs to the caller."""
        return [self.epsilon, self._best_reward.tolist(), self._best_set.tolist()]

    def restore(self, state: list[Any]) -> None:
        self.epsilon, self._best_reward[:], self._best_set[:] = state

    def _explore(self, domain: int, distances: np.ndarray) -> np.ndarray:
        # Shuffled first, so that ties and undefined distances (sorted last) favour no one.
        others = self._random.permutation(np.delete(np.arange(len(distances)), domain))
        nearest_first = others[np.argsort(distances[others], kind="stable")]
        chosen = np.zeros(len(distances), bool)
        chosen[[domain, *nearest_first[: self._random.integers(len(distances))]]] = True
        return chosen
