"""Training batches for ranking: domains take turns, and each positive gets a fresh negative.

A user's positives come in groups that share a history, so that preferences are computed once for
several of them. No history holds an item of its own group.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sdsp.arrays import spans
from sdsp.tasks.ranking.catalogue import NO_NEGATIVE, Catalogue, Histories
from sdsp.training.sampler import steps_for

_FEWEST_GROUPS = 3  # for a user, or one with few items would train with hardly any history


class RankingBatch(NamedTuple):
    domain: int
    users: np.ndarray  # one for each group
    histories: Histories
    groups: np.ndarray  # [pairs]: the place in `users`
    candidates: np.ndarray  # [2, pairs]: the positives, and the negatives


class _Groups(NamedTuple):
    users: np.ndarray
    offsets: np.ndarray  # among the user's items
    sizes: np.ndarray


class RankingSampler:
    """An epoch has every training row once. A batch depends on the seed and the step alone."""

    def __init__(
        self,
        catalogue: Catalogue,
        included: Sequence[bool],
        batch_size: int,
        group_size: int,
        longest_history: int,
        seed: np.random.SeedSequence,
    ) -> None:
        self._catalogue, self._longest = catalogue, longest_history
        self._included, self._seed = np.array(included), seed.generate_state(2).tolist()
        self._domains = np.flatnonzero(included).tolist()
        self._groups = {domain: self._groups_in(domain, group_size) for domain in self._domains}
        rows = [
            int(self._groups[d].sizes.sum()) if d in self._groups else 0
            for d in range(len(included))
        ]
        self.quotas = [round(batch_size * own / sum(rows)) for own in rows]  # on average
        self.steps_per_epoch = max(steps_for(sum(rows), batch_size), len(self._domains))
        self._step, self._epoch = 0, -1

    def skip(self, steps: int) -> None:
        self._step += steps

    def take(self, steps: int) -> Iterator[RankingBatch]:
        for _ in range(steps):
            epoch, step = divmod(self._step, self.steps_per_epoch)
            if epoch != self._epoch:
                self._shuffle(epoch)
            self._step += 1
            yield self._turn(epoch, step)

    def _groups_in(self, domain: int, most: int) -> _Groups:
        owners, count = self._catalogue.owners, self._catalogue.user_count
        own = owners[slice(*owners.searchsorted([domain * count, (domain + 1) * count]))]
        users, rows = np.unique(own % count, return_counts=True)
        groups = np.maximum(-(-rows // most), rows.clip(max=_FEWEST_GROUPS))
        place, rows, of = spans(groups * 0, groups), rows.repeat(groups), groups.repeat(groups)
        offsets = place * rows // of
        return _Groups(users.repeat(groups), offsets, (place + 1) * rows // of - offsets)

    def _shuffle(self, epoch: int) -> None:
        """Leaving a domain out does not change the order of any other's rows."""
        self._epoch, self._orders = epoch, {}
        self._items = self._catalogue.reshuffled(np.random.default_rng([*self._seed, 0, epoch]))
        for domain, groups in self._groups.items():
            random = np.random.default_rng([*self._seed, 1, epoch, domain])
            self._orders[domain] = random.permutation(len(groups.users))

    def _turn(self, epoch: int, step: int) -> RankingBatch:
        catalogue, random = self._catalogue, np.random.default_rng([*self._seed, 2, epoch, step])
        turn, place = divmod(step, len(self._domains))
        domain = self._domains[place]
        turns, order = (
            len(range(place, self.steps_per_epoch, len(self._domains))),
            self._orders[domain],
        )
        # A domain with fewer groups than turns repeats some.
        start = turn * len(order) // turns
        chosen = order[start : max((turn + 1) * len(order) // turns, start + 1)]
        users, offsets, sizes = (own[chosen] for own in self._groups[domain])

        first, counts = catalogue.rows_of(users)
        positives = self._items[spans(first[domain] + offsets, sizes)]
        groups = np.arange(len(users)).repeat(sizes)
        (negatives,) = catalogue.trained_on.unseen(
            users[groups], catalogue.domains[domain], 1, random
        ).T
        # Against itself, the positive of a user who has met everything gives no gradient.
        negatives = np.where(negatives == NO_NEGATIVE, positives, negatives)

        # A history runs round the user's items: from the group's end, or elsewhere from anywhere.
        begins, left = random.integers(counts.clip(min=1)), counts * self._included[:, None]
        begins[domain], left[domain] = offsets + sizes, counts[domain] - sizes
        lengths = left.clip(max=self._longest)
        each = lengths.ravel()
        rows = first.repeat(each) + spans(begins.ravel(), each) % counts.repeat(each)
        histories = Histories(self._items[rows], lengths)
        return RankingBatch(domain, users, histories, groups, np.stack([positives, negatives]))
