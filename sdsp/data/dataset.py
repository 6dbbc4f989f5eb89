"""Encoded data: what a trial trains on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sdsp.data.encoder import Encoder, Rows

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Split:
    rows: Rows
    labels: np.ndarray  # [rows], 0 or 1, in the order of `rows`

    def only(self, included: Sequence[bool]) -> "Split":
        """Without the rows of the other domains."""
        if all(included):
            return self
        keep = np.repeat(included, self.rows.counts)
        counts = np.where(included, self.rows.counts, 0)
        return Split(Rows(self.rows.ids[keep], self.rows.numbers[keep], counts), self.labels[keep])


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


@dataclass(frozen=True)
class Dataset:
    name: str
    encoder: Encoder
    splits: dict[str, Split]
    fingerprint: str

    @property
    def summary(self) -> DataSummary:
        rows = {name: split.rows.counts.tolist() for name, split in self.splits.items()}
        return DataSummary(self.name, self.fingerprint, self.encoder.domains, rows)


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
        )
        for name in SPLITS
    }


def fingerprint(encoder: Encoder, splits: dict[str, Split]) -> str:
    """A hash of the encoded data, so neither a file's place nor its line endings count."""
    digest = hashlib.sha256(encoder.to_json().encode())
    for array in named_arrays(splits).values():
        digest.update(array.data)
    return digest.hexdigest()[:16]
