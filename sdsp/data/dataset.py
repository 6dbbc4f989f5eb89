"""Encoded data: what a trial trains on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sdsp.data.encoder import EncodedRows, Encoder

SPLITS = ("train", "validation", "test")
ATTRIBUTES = "attributes"
FEWEST_ROWS = 10  # of each label, in validation. A domain with fewer is tiny
FEWEST_FOR_AUC = 50  # of each label, in a split. With fewer, log loss is the steadier guide
FEWEST_TO_TRAIN = 50  # of each label, in training. A domain with fewer came late, or is tiny


class SplitEvents(NamedTuple):
    """What history needs of a split's rows besides. They are as in `Events`."""

    times: np.ndarray
    keys: np.ndarray
    outcomes: np.ndarray


class Origins(NamedTuple):
    """What folds need of the training and validation rows, numbered alike in both."""

    units: np.ndarray  # each row's moment, user or original. Those of one stay in one split
    users: np.ndarray | None


@dataclass(frozen=True)
class Split:
    rows: EncodedRows
    labels: np.ndarray  # [rows], 0 or 1, in the order of `rows`
    users: np.ndarray | None = None  # a number for each row's user; not kept for training rows
    ratings: np.ndarray | None = None  # behind the labels; not kept for test rows
    weights: np.ndarray | None = None  # how many rows each stands for
    events: SplitEvents | None = None
    origins: Origins | None = None

    def by_domain(self, column: np.ndarray | None) -> list[Any]:
        """Each domain's part of a column of these rows, or None for each."""
        counts = self.rows.counts
        return [None] * len(counts) if column is None else np.split(column, counts.cumsum()[:-1])

    @cached_property
    def positives(self) -> np.ndarray:
        """In each domain."""
        return np.array([np.count_nonzero(own) for own in self.by_domain(self.labels)])

    @property
    def rarer_label(self) -> np.ndarray:
        """How many rows of each domain have its rarer label."""
        return np.asarray(np.minimum(self.positives, self.rows.counts - self.positives))

    def only(self, included: Sequence[bool]) -> "Split":
        """Without the rows of the other domains."""
        if all(included):
            return self
        keep = np.repeat(included, self.rows.counts)
        counts = np.where(included, self.rows.counts, 0)
        rows = EncodedRows(self.rows.ids[keep], self.rows.numbers[keep], counts)
        users, weights = (None if own is None else own[keep] for own in (self.users, self.weights))
        origins = self.origins and Origins(self.origins.units[keep], users)
        return Split(rows, self.labels[keep], users, weights=weights, origins=origins)


class HeldOut(NamedTuple):
    """What an interval needs to know of the test rows, which are grouped by domain."""

    labels: np.ndarray
    users: np.ndarray  # a number for each user, the same in every domain
    weights: np.ndarray | None = None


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
    positives: dict[str, list[int]] = field(default_factory=dict)  # as `rows`; empty if all are
    how_split: str = ""

    def rarer_label(self, split: str) -> np.ndarray:
        """How many rows of each domain have its rarer label."""
        positives = self.positives[split]
        return np.asarray(np.minimum(positives, np.subtract(self.rows[split], positives)))

    @property
    def borrows(self) -> np.ndarray:
        """For each domain, whether it has too few rows to stand alone."""
        is_tiny = self.rarer_label("validation") < FEWEST_ROWS
        return np.asarray(is_tiny | (self.rarer_label("train") < FEWEST_TO_TRAIN))


@dataclass(frozen=True)
class Dataset:
    name: str
    encoder: Encoder
    splits: dict[str, Split]
    fingerprint: str
    dropped: dict[str, int] = field(default_factory=dict)
    noted: dict[str, int] = field(default_factory=dict)
    ratings: str | None = None  # their hash, apart because most trainings do not read them
    attributes: np.ndarray | None = None  # [items, slots]: rows of a table, the item's own first
    caveats: list[str] = field(default_factory=list)  # which every result repeats
    how_split: str = ""
    is_in_order: bool = False  # whether each split follows the one before in time

    @property
    def embedding_rows(self) -> int:
        rows = sum(self.encoder.schema.table_sizes)
        if self.attributes is None:
            return rows
        return rows + int(self.attributes.max()) + 1 - len(self.attributes)

    @property
    def held_out(self) -> HeldOut:
        """With no column of users, each row counts as one."""
        test = self.splits["test"]
        users = np.arange(len(test.labels)) if test.users is None else test.users
        return HeldOut(test.labels.astype(np.int8), users.astype(np.int32), test.weights)

    @property
    def summary(self) -> DataSummary:
        rows = {name: split.rows.counts.tolist() for name, split in self.splits.items()}
        positives = {name: split.positives.tolist() for name, split in self.splits.items()}
        positives = {} if positives == rows else positives
        remarks = self.dropped, self.ratings, self.caveats
        return DataSummary(
            self.name,
            self.fingerprint,
            self.encoder.domains,
            rows,
            *remarks,
            positives,
            self.how_split,
        )


def named_arrays(splits: dict[str, Split]) -> dict[str, np.ndarray]:
    return {
        f"{name}.{part}": array
        for name, split in splits.items()
        for parts in (vars(split.rows), {"labels": split.labels}, _event_parts(split))
        for part, array in parts.items()
    }


def _event_parts(split: Split) -> dict[str, np.ndarray]:
    return split.events._asdict() if split.events else {}


def from_named_arrays(arrays: dict[str, np.ndarray]) -> dict[str, Split]:
    return {
        name: Split(
            EncodedRows(arrays[f"{name}.ids"], arrays[f"{name}.numbers"], arrays[f"{name}.counts"]),
            arrays[f"{name}.labels"],
            arrays.get(f"{name}.users"),
            arrays.get(f"{name}.ratings"),
            arrays.get(f"{name}.weights"),
            SplitEvents(*(arrays[f"{name}.{part}"] for part in SplitEvents._fields))
            if f"{name}.times" in arrays
            else None,
            Origins(arrays[f"{name}.units"], arrays.get(f"{name}.common_users"))
            if f"{name}.units" in arrays
            else None,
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
        if encoder.mapping and split.users is not None:  # a named set's users are a feature
            digest.update(split.users.data)
        if split.weights is not None:
            digest.update(split.weights.data)
    if attributes is not None:
        digest.update(attributes.ravel().data)
    return digest.hexdigest()[:16]
