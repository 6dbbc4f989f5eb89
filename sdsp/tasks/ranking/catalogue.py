"""The items of a ranking task, and which of them each user has met.

Items are numbered domain by domain.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from sdsp.arrays import spans
from sdsp.data.dataset import Dataset
from sdsp.features.kinds.identifier import Identifier
from sdsp.features.schema import Schema

CATALOGUE_FILE = "catalogue.safetensors"  # in a saved model
NEGATIVES = 99
NO_NEGATIVE = -1


def user_and_item(schema: Schema) -> tuple[Identifier, Identifier]:
    """The two features of a ranking task."""
    user, item = schema
    assert isinstance(user, Identifier) and isinstance(item, Identifier)
    return user, item


class Histories(NamedTuple):
    items: np.ndarray  # domain by domain, and in a domain user by user
    lengths: np.ndarray  # [domains, users]


class SeenItems:
    """Pairs of a user and an item, for drawing the items that are not among a user's."""

    def __init__(self, keys: np.ndarray, items: int) -> None:
        """A key is user x items + item, and they are sorted."""
        self._keys, self._items = keys, items
        self._absent_below = keys - np.arange(len(keys))

    def of(self, users: np.ndarray, domain: range) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of these users in the domain: the user's place, and the item."""
        first, count = self._span(users, domain)
        items = self._keys[spans(first, count)] % self._items
        return np.repeat(np.arange(len(users)), count), items

    def unseen(
        self, users: np.ndarray, domain: range, count: int, random: np.random.Generator
    ) -> np.ndarray:
        """[users, count], distinct for each user, and filled up with NO_NEGATIVE."""
        first, met = self._span(users, domain)
        free, drawn = len(domain) - met, np.empty((count, len(users)), np.int32)
        for index in range(count):  # Floyd's sampling, over the unseen items' ordinals
            last = free - count + index
            pick = random.integers(last.clip(min=0) + 1)
            drawn[index] = np.where((last < 0) | (drawn[:index] == pick).any(0), last, pick)
        absent = (self._base(users) + domain.start - first)[:, None] + drawn.T
        keys = absent + self._absent_below.searchsorted(absent, "right")
        return np.where(drawn.T < 0, NO_NEGATIVE, keys % self._items).astype(np.int32)

    def _base(self, users: np.ndarray) -> np.ndarray:
        return users.astype(np.int64) * self._items

    def _span(self, users: np.ndarray, domain: range) -> tuple[np.ndarray, np.ndarray]:
        base = self._base(users)
        first = self._keys.searchsorted(base + domain.start)
        return first, self._keys.searchsorted(base + domain.stop) - first


@dataclass(frozen=True)
class Catalogue:
    sizes: np.ndarray  # [domains], in items
    users: np.ndarray  # [1], their number
    attributes: np.ndarray  # [items, slots]: rows of an embedding table, the item's own first
    # The training rows alone. An owner is domain x users + user, and they are sorted.
    owners: np.ndarray
    items: np.ndarray  # each owner's in a random order, which is fixed
    seen_keys: np.ndarray  # of every split, as `SeenItems` takes them

    @classmethod
    def of(cls, data: Dataset) -> Self:
        (user, item), train = user_and_item(data.encoder.schema), data.splits["train"].rows
        assert data.attributes is not None
        domains = np.repeat(np.arange(len(train.counts)), train.counts)
        owners = domains * user.sizes[0] + train.ids[:, 0]
        order = _shuffled_within(owners, np.random.default_rng(0))
        users, items = np.concatenate([split.rows.ids for split in data.splits.values()]).T
        return cls(
            np.array(item.sizes),
            np.array(user.sizes),
            data.attributes,
            owners,
            train.ids[order, 1],
            np.sort(users.astype(np.int64) * len(data.attributes) + items),
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**safetensors.numpy.load(content))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({own.name: getattr(self, own.name) for own in fields(self)})

    @property
    def user_count(self) -> int:
        return int(self.users[0])

    @cached_property
    def domains(self) -> list[range]:
        """Each one's items."""
        ends = self.sizes.cumsum().tolist()
        return [range(end - size, end) for end, size in zip(ends, self.sizes.tolist(), strict=True)]

    @cached_property
    def seen(self) -> SeenItems:
        return SeenItems(self.seen_keys, len(self.attributes))

    @cached_property
    def trained_on(self) -> SeenItems:
        keys = self.owners % self.user_count * len(self.attributes) + self.items
        return SeenItems(np.sort(keys), len(self.attributes))

    def reshuffled(self, random: np.random.Generator) -> np.ndarray:
        """`items`, in another order for each owner."""
        return np.asarray(self.items[_shuffled_within(self.owners, random)])

    def rows_of(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the users' training rows begin, and how many they are: both [domains, users]."""
        owners = np.arange(len(self.sizes))[:, None] * self.user_count + users
        first = self.owners.searchsorted(owners)
        return first, self.owners.searchsorted(owners, "right") - first

    def histories(self, users: np.ndarray, longest: int, visible: np.ndarray) -> Histories:
        """For scoring, and so the same at every call. `visible` has a flag for each domain."""
        first, counts = self.rows_of(users)
        lengths = counts.clip(max=longest) * visible[:, None]
        return Histories(self.items[spans(first.ravel(), lengths.ravel())], lengths)


def validation_negatives(data: Dataset, domain: int, users: np.ndarray) -> np.ndarray:
    """As `SeenItems.unseen`, from the items and pairs that there would be without the test rows."""
    known = (data.splits[name] for name in ("train", "validation"))
    owners, items = np.concatenate([own.by_domain(own.rows.ids)[domain] for own in known]).T
    pool, places = np.unique(items, return_inverse=True)
    met = SeenItems(np.sort(owners.astype(np.int64) * len(pool) + places), len(pool))
    drawn = met.unseen(users, range(len(pool)), NEGATIVES, np.random.default_rng(domain))
    return np.where(drawn == NO_NEGATIVE, NO_NEGATIVE, pool[drawn])


def _shuffled_within(owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    runs = np.append(0, np.cumsum(owners[1:] != owners[:-1]))
    return np.asarray(
        (runs << 31 | random.integers(2**31, size=len(owners))).argsort(kind="stable")
    )
