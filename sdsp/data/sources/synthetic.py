"""Seeded domains with planted relations.

A world gives every user and item a bias and a few latent factors. All domains draw on the same
ids, so domains of one world teach each other the truth, while a large domain with other tastes
pulls the shared embeddings away from it.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from sdsp.config import setting
from sdsp.data.sources.source import BuiltIn
from sdsp.errors import InputError
from sdsp.features.feature import Feature
from sdsp.features.kinds.categorical import Categorical

NOISE = "noise"
MAX_ROWS = 50_000_000
_BIAS_SCALE = 0.9
_INTERACTION_SCALE = 1.0


@dataclass(frozen=True)
class PlantedDomain:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    rows: int
    world: str  # any name; NOISE means coin flips
    likeness: float = 1.0  # the correlation of its tastes with its world's


def _default_domains() -> dict[str, PlantedDomain]:
    return {
        "target": PlantedDomain(20_000, "a"),
        "helper": PlantedDomain(40_000, "a"),
        "stranger": PlantedDomain(200_000, "b"),
    }


@dataclass(frozen=True)
class Synthetic(BuiltIn):
    item = "item"

    domains: dict[str, PlantedDomain] = field(default_factory=_default_domains)
    users: int = setting(1500, ge=1, le=10_000_000)
    items: int = setting(600, ge=1, le=10_000_000)
    rank: int = setting(4, ge=1, le=64)
    seed: int = setting(1, ge=0, lt=2**32)

    def __post_init__(self) -> None:
        sizes = [domain.rows for domain in self.domains.values()]
        if min(sizes, default=0) < 1 or sum(sizes) > MAX_ROWS:
            raise InputError(f"data.domains: each needs a row, and all at most {MAX_ROWS:,}.")
        if not all(0 <= domain.likeness <= 1 for domain in self.domains.values()):
            raise InputError("data.domains: a likeness is from 0 to 1.")

    @property
    def features(self) -> list[Feature]:
        return [Categorical("user"), Categorical("item")]

    @property
    def fixed_domains(self) -> list[str]:
        return list(self.domains)

    def content(self) -> list[bytes]:
        return [repr(self).encode()]

    def read(self) -> pd.DataFrame:
        tables = [self._draw(index, domain) for index, domain in enumerate(self.domains.values())]
        rows = pd.concat(tables, ignore_index=True)
        return rows.assign(domain=pd.Categorical.from_codes(rows.domain, list(self.domains)))

    def _draw(self, index: int, domain: PlantedDomain) -> pd.DataFrame:
        random = np.random.default_rng([self.seed, 0, index])
        user = random.integers(self.users, size=domain.rows)
        item = random.integers(self.items, size=domain.rows)
        logits = 0.0 if domain.world == NOISE else self._logits(index, domain, user, item)
        label = random.logistic(size=domain.rows) < logits
        return pd.DataFrame(
            {"user": user, "item": item, "domain": index, "label": label.astype("int8")}
        )

    def _logits(
        self, index: int, domain: PlantedDomain, user: np.ndarray, item: np.ndarray
    ) -> np.ndarray:
        world = np.random.default_rng([self.seed, 1, *domain.world.encode()])
        own = np.random.default_rng([self.seed, 2, index])
        unlikeness = (1 - domain.likeness**2) ** 0.5

        def trait(ids: int) -> np.ndarray:
            return np.asarray(
                domain.likeness * world.normal(size=ids) + unlikeness * own.normal(size=ids)
            )

        def traits() -> tuple[np.ndarray, np.ndarray]:
            return trait(self.users)[user], trait(self.items)[item]

        bias = np.add(*traits())
        interaction = sum(np.multiply(*traits()) for _ in range(self.rank))
        return np.asarray(_BIAS_SCALE * bias + _INTERACTION_SCALE * interaction / self.rank**0.5)
