"""Batches that hold the same number of rows from each domain every time."""

from collections.abc import Sequence
from itertools import compress

import numpy as np


def steps_for(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def quotas_for(sizes: Sequence[int], batch_size: int) -> list[int]:
    """Rows per domain: at least one, otherwise in proportion, and `batch_size` in all."""
    batch_size = min(batch_size, sum(sizes))
    exact = np.array(sizes) * batch_size / sum(sizes)
    quotas = np.maximum(exact.astype(int), 1)
    while quotas.sum() < batch_size:
        quotas[np.argmax(exact - quotas)] += 1
    while quotas.sum() > batch_size:
        quotas[np.argmax(np.where(quotas > 1, quotas / exact, 0))] -= 1
    return [int(quota) for quota in quotas]


class QuotaSampler:
    """Each domain goes through all its rows in a fresh order before it repeats any."""

    def __init__(
        self,
        sizes: Sequence[int],
        batch_size: int,
        seed: np.random.SeedSequence,
        included: Sequence[bool] | None = None,
    ) -> None:
        """Leaving a domain out does not change the order of any other's rows."""
        included = included or [True] * len(sizes)
        drawn = list(compress(sizes, included))
        quotas = iter(quotas_for(drawn, batch_size))
        self.quotas = [next(quotas) if wanted else 0 for wanted in included]
        self.steps_per_epoch = steps_for(sum(drawn), batch_size)
        self.steps = 0  # taken so far
        self._sizes = list(sizes)
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._generators = [np.random.default_rng(child) for child in seed.spawn(len(sizes))]
        self._waiting = [np.empty(0, np.int64) for _ in sizes]

    def take(self, steps: int) -> np.ndarray:
        """Row numbers for the next batches, [steps, batch size], grouped by domain."""
        self.steps += steps
        blocks = [self._next_rows(d, steps * n) for d, n in enumerate(self.quotas) if n]
        return np.concatenate([block.reshape(steps, -1) for block in blocks], axis=1)

    def skip(self, steps: int) -> None:
        """Draw that many batches and drop them: far less to store than each domain's order."""
        for done in range(0, steps, self.steps_per_epoch):
            self.take(min(self.steps_per_epoch, steps - done))

    def _next_rows(self, domain: int, count: int) -> np.ndarray:
        waiting, size = self._waiting[domain], self._sizes[domain]
        if len(waiting) < count:
            passes = -(-(count - len(waiting)) // size)
            fresh = [self._generators[domain].permutation(size) for _ in range(passes)]
            waiting = np.concatenate([waiting, *fresh])
        self._waiting[domain] = waiting[count:]
        return np.asarray(waiting[:count] + self._starts[domain])
