"""Raw columns to ids and scaled numbers, fitted on training rows alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sdsp.errors import InputError


@dataclass(frozen=True)
class Rows:
    """Rows grouped by domain, so that each domain is a slice."""

    ids: np.ndarray  # [rows, categorical fields]
    numbers: np.ndarray  # [rows, numeric fields]
    counts: np.ndarray  # [domains]


@dataclass(frozen=True)
class Encoder:
    domains: list[str]
    vocabularies: dict[str, list[str]]  # value i has id i + 1; id 0 stands for unseen values
    ranges: dict[str, list[float]]  # the lowest and highest training value

    @classmethod
    def fit(
        cls,
        train: pd.DataFrame,
        domains: Sequence[str],
        categorical: Sequence[str],
        numeric: Sequence[str],
    ) -> Self:
        return cls(
            list(domains),
            {name: sorted(str(value) for value in train[name].unique()) for name in categorical},
            {name: [float(train[name].min()), float(train[name].max())] for name in numeric},
        )

    @property
    def table_sizes(self) -> list[int]:
        return [len(vocabulary) + 1 for vocabulary in self.vocabularies.values()]

    def encode(self, frame: pd.DataFrame) -> tuple[Rows, np.ndarray]:
        """The encoded rows, and the position in `frame` that each came from."""
        missing = [c for c in ("domain", *self.vocabularies, *self.ranges) if c not in frame]
        if missing:
            raise InputError(f"These columns are missing: {', '.join(missing)}.")
        domain = _positions(frame["domain"], self.domains)
        if (domain < 0).any():
            unknown = frame["domain"].iloc[int(domain.argmin())]
            raise InputError(f"Unknown domain {unknown!r}; known: {', '.join(self.domains)}.")
        order = np.argsort(domain, kind="stable")
        ids = np.empty((len(frame), len(self.vocabularies)), np.int32)
        for column, (name, vocabulary) in enumerate(self.vocabularies.items()):
            ids[:, column] = _positions(frame[name], vocabulary)[order] + 1
        numbers = np.empty((len(frame), len(self.ranges)), np.float32)
        for column, (name, (low, high)) in enumerate(self.ranges.items()):
            values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float)
            if not np.isfinite(values).all():
                raise InputError(f"Column {name} holds a value that is not a number.")
            numbers[:, column] = (values[order] - low) / (high - low or 1)
        return Rows(ids, numbers, np.bincount(domain, minlength=len(self.domains))), order

    def to_json(self) -> str:
        return json.dumps(vars(self))


def _positions(column: pd.Series, known: list[str]) -> np.ndarray:
    """Each value's place in `known`, compared as text; -1 where it is not there."""
    if column.dtype.kind == "f":
        # One gap turns a column of whole ids into floats, and "7.0" would not match "7".
        column = column.convert_dtypes()
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return np.asarray(pd.Index(known).get_indexer(values.astype(str))[codes])
