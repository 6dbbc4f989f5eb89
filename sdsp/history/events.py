"""Rows as history sees them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sdsp.arrays import joint_hash

NO_KEY = 0  # for an empty id, since anonymous users are not one person


class Events(NamedTuple):
    """Rows that are only to be described need no more than the first three."""

    times: np.ndarray  # seconds; NaN if unknown
    keys: np.ndarray  # [rows, ids]: a hash of each id
    domains: np.ndarray  # -1 for an unknown one
    outcomes: np.ndarray  # the rating if there is one, or else the label
    weights: np.ndarray
    liked: np.ndarray  # the item's row of embeddings if the label is positive, and otherwise -1

    @classmethod
    def unlabelled(cls, times: np.ndarray, keys: np.ndarray, domains: np.ndarray) -> Self:
        zeros = np.zeros(len(times), np.float32)
        return cls(times, keys, domains, zeros, zeros, np.full(len(times), -1, np.int32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, rows: np.ndarray | slice) -> "Events":
        return Events(*(column[rows] for column in self))

    def hashes(self) -> np.ndarray:
        """Of each one's ids, domain and outcome."""
        hashes = self.outcomes.view(np.uint32).astype(np.uint64)
        for column in (self.domains, *self.keys.T):
            hashes = joint_hash(hashes, column.astype(np.uint64))
        return hashes

    def in_order(self, keep: np.ndarray) -> np.ndarray:
        """The places of those rows, by time. Within a moment, their order in a file is ignored."""
        rows = np.flatnonzero(keep)
        rows = rows[np.argsort(self.hashes()[rows])]
        return np.asarray(rows[np.argsort(self.times[rows], kind="stable")], np.int32)


class Outputs(NamedTuple):
    """Encoded rows with blank columns at their end, or before their weights, for history."""

    ids: np.ndarray
    first_slot: int  # of the sequence
    numbers: np.ndarray
    first: int

    @property
    def own(self) -> np.ndarray:
        """History's numbers."""
        return self.numbers[:, self.first :]
