"""Encoded data: what a trial trains on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sdsp.data.encoder import Encoder, Rows

SPLITS = ("train", "validation", "test")
ATTRIBUTES = "attributes"


@dataclass(frozen=True)
class Split:
    rows: Rows
    labels: np.ndarray  # [rows], 0 or 1, in the order of `rows`
    users: np.ndarray | None = None  # a number for each row's user; not kept for training rows
    ratings: np.ndarray | None = None  # behind the labels; only kept for training rows

    def only(self, included: Sequence[bool]) -> "Split":
        """Without the rows of the other domains."""
        if all(included):
            return self
        keep = np.repeat(included, self.rows.counts)
        counts = np.where(included, self.rows.counts, 0)
        rows = Rows(self.rows.ids[keep], self.rows.numbers[keep], counts)
        return Split(rows, self.labels[keep], None if self.users is None else self.users[keep])


class HeldOut(NamedTuple):
    """What an interval needs to know of the test rows, which are grouped by domain."""

    labels: np.ndarray
    users: np.ndarray  # a number for each user, the same in every domain


@dataclass(frozen=True)
class DataSummary:
    """What the ledger remembers of the data."""

    name: str
    fingerprint: str
    domains: list[str]
    rows: dict[str, list[int]]  # split -> rows of each domain
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> rows
    ratings: str | None = None  # their hash
    caveats: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    name: str
    encoder: Encoder
    splits: dict[str, Split]
    fingerprint: str
    dropped: dict[str, int] = field(default_factory=dict)
    noted: dict[str, int] = field(default_factory=dict)
    ratings: str | None = None  # their hash, apart because most trainings do not read them
    attributes: np.ndarray | None = None  # of a ranking task's items, as in a `Catalogue`
    caveats: list[str] = field(default_factory=list)  # which every result repeats

    @property
    def embedding_rows(self) -> int:
        if self.attributes is None or not self.encoder.names:
            return sum(self.encoder.table_sizes)
        return len(self.encoder.names.users) + int(self.attributes.max()) + 1

    @property
    def held_out(self) -> HeldOut:
        """With no column of users, each row counts as one."""
        test = self.splits["test"]
        users = np.arange(len(test.labels)) if test.users is None else test.users
        return HeldOut(test.labels.astype(np.int8), users.astype(np.int32))

    @property
    def summary(self) -> DataSummary:
        rows = {name: split.rows.counts.tolist() for name, split in self.splits.items()}
        domains = self.encoder.domains
        return DataSummary(
            self.name, self.fingerprint, domains, rows, self.dropped, self.ratings, self.caveats
        )


def named_arrays(splits: dict[str, Split]) -> dict[str, np.ndarray]:
    return {
        f"{name}.{part}": array
        for name, split in splits.items()
        for part, array in {**vars(split.rows), "labels": split.labels}.items()
    }


def from_named_arrays(arrays: dict[str, np.ndarray]) -> dict[str, Split]:
    return {
        name: Split(
            Rows(arrays[f"{name}.ids"], arrays[f"{name}.numbers"], arrays[f"{name}.counts"]),
            arrays[f"{name}.labels"],
            arrays.get(f"{name}.users"),
            arrays.get(f"{name}.ratings"),
        )
        for name in SPLITS
    }


def ratings_hash(train: Split) -> str | None:
    return None if train.ratings is None else hashlib.sha256(train.ratings.data).hexdigest()[:16]


def fingerprint(
    encoder: Encoder, splits: dict[str, Split], attributes: np.ndarray | None = None
) -> str:
    """A hash of the encoded data, so neither a file's place nor its line endings count."""
    digest = hashlib.sha256(encoder.json.encode())
    for array in named_arrays(splits).values():
        digest.update(array.ravel().data)
    for split in splits.values():
        if encoder.recipe and split.users is not None:  # a built-in set's follow from its rows
            digest.update(split.users.data)
    if attributes is not None:
        digest.update(attributes.ravel().data)
    return digest.hexdigest()[:16]
