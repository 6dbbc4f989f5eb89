"""Raw columns to ids and scaled numbers. `sdsp.data.fitting` makes one from training rows."""

import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.data import cells
from sdsp.data.cells import Text
from sdsp.data.chunk import Chunk, key_of
from sdsp.data.recipe import MERGED, Plain, Recipe, items_of

UNSEEN = "with a new or rare "
UNKNOWN_DOMAIN = "of a domain that the model does not know"
NO_ITEM = -1  # fills the unused slots of a multi-valued feature
Features = dict[str, Any]  # a Text for a categorical or multi-valued one, floats for a number


@dataclass(frozen=True)
class Rows:
    """Rows grouped by domain, so that each domain is a slice."""

    ids: np.ndarray  # [rows, categorical fields + slots of the multi-valued ones]
    numbers: np.ndarray  # [rows, numeric fields + flags for their gaps]
    counts: np.ndarray  # [domains]


class Quantiles(NamedTuple):
    """A number becomes its rank among the training values, from 0 to 1, and a gap becomes 0.5."""

    values: list[float]
    ranks: list[float]
    has_gaps: bool  # then a second column flags them


class Bag(NamedTuple):
    separator: str
    slots: int


class Names(NamedTuple):
    """Of a ranking task: two columns, and their values in the order of their numbers."""

    user: str
    item: str
    users: list[str]
    items: list[list[str]]  # for each domain


@dataclass(frozen=True)
class Encoder(Plain):
    domains: list[str]
    vocabularies: dict[str, list[str]]  # value i has id i + 1; id 0 stands for unseen values
    ranges: dict[str, list[float]]  # numbers scaled by their lowest and highest training value
    quantiles: dict[str, Quantiles] = field(default_factory=dict)
    bags: dict[str, Bag] = field(default_factory=dict)  # their vocabularies come last
    recipe: Recipe | None = None
    names: Names | None = None

    @classmethod
    def from_json(cls, content: str | bytes) -> Self:
        saved = json.loads(content)
        return cls(
            saved["domains"],
            saved["vocabularies"],
            saved["ranges"],
            {name: Quantiles(*own) for name, own in saved.get("quantiles", {}).items()},
            {name: Bag(*own) for name, own in saved.get("bags", {}).items()},
            Recipe.from_json(saved["recipe"]) if "recipe" in saved else None,
            Names(*saved["names"]) if "names" in saved else None,
        )

    @cached_property
    def json(self) -> str:
        """Without the parts it does not use, since the data's fingerprint covers this."""
        unused = {
            name for name in ("quantiles", "bags", "recipe", "names") if not getattr(self, name)
        }
        parts = {name: part for name, part in self.__getstate__().items() if name not in unused}
        return json.dumps(parts, default=lambda part: part.__getstate__())

    @property
    def table_sizes(self) -> list[int]:
        return [len(vocabulary) + 1 for vocabulary in self.vocabularies.values()]

    @property
    def widths(self) -> tuple[int, int]:
        """The columns of ids, and of numbers."""
        slots = sum(bag.slots - 1 for bag in self.bags.values())
        numbers = sum(1 + scale.has_gaps for scale in self.quantiles.values())
        return len(self.vocabularies) + slots, len(self.ranges) + numbers

    @property
    def numeric(self) -> list[str]:
        return [*self.ranges, *self.quantiles]

    @property
    def columns(self) -> list[str]:
        """What rows to score must have."""
        pair = self.names[:2] if self.names else ()
        return (self.recipe or Recipe()).columns_for([*pair, *self.vocabularies, *self.numeric])

    def encode(
        self, rows: pd.DataFrame | Chunk, counts: Counter[str] | None = None
    ) -> tuple[Rows, np.ndarray]:
        """The encoded rows, and the position in `rows` that each came from.

        Those of unknown domains come last, with a count of their own. `counts` gets how many they
        are, and how many rows had an unseen value or no match in a side table.
        """
        recipe, counts = self.recipe or Recipe(), Counter() if counts is None else counts
        chunk, names, domain = self.placed(rows, counts)
        features = {name: recipe.category(chunk, name, names) for name in self.vocabularies}
        features |= {name: chunk.numbers(name) for name in self.numeric}
        for name in self.ranges:
            if (wrong := ~np.isfinite(features[name])).any():
                chunk.refuse(
                    wrong,
                    chunk.text(name),
                    f"with {{}}, {name} holds a value that is not a number.",
                )
        ids, numbers = self.arrays(features, len(chunk))
        for name, unseen in zip(self.vocabularies, (ids == 0).sum(0), strict=False):
            counts[UNSEEN + name] += 0 if name in self.bags else int(unseen)
        domain = domain % (len(self.domains) + 1)
        order = np.argsort(domain, kind="stable")
        sizes = np.bincount(domain, minlength=len(self.domains) + 1)
        return Rows(ids[order], numbers[order], sizes), order

    def placed(
        self, rows: pd.DataFrame | Chunk, counts: Counter[str], without: str | None = None
    ) -> tuple[Chunk, Text, np.ndarray]:
        """The rows with their side tables' columns, and each one's domain by name and number."""
        recipe = self.recipe or Recipe()
        chunk = rows if isinstance(rows, Chunk) else Chunk(cells.table_of(rows))
        chunk = recipe.completed(chunk, counts)
        column = self._domain_column(chunk, recipe.domain)
        wanted = self.names[:2] if self.names else self.columns
        chunk.require([column, *(name for name in wanted if name not in (recipe.domain, without))])
        names = recipe.domain_of(chunk, column)
        domain = self.domain_numbers(names)
        if (domain < 0).any():
            chunk.refuse(domain < 0, names, f"Unknown domain {{}}; {self._known(chunk)}")
        return chunk, names, domain

    def domain_numbers(self, names: Text) -> np.ndarray:
        """-1 for an unknown one."""
        known = cells.as_text(pa.array(self.domains)).to_pylist()
        numbers = {name: number for number, name in enumerate(known)}
        numbers |= dict.fromkeys(self.recipe.merged if self.recipe else (), numbers.get(MERGED, -1))
        return cells.each_row(
            names, np.array([numbers.get(n, -1) for n in cells.strings(names)], np.int16)
        )

    def arrays(self, features: Features, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Ids and numbers, in the order of the rows."""
        ids, numbers = [np.empty((rows, 0), np.int32)], [np.empty((rows, 0), np.float32)]
        for name in self.vocabularies:
            text = features[name]
            of_values = self._slots(name, text) if name in self.bags else self._ids(name, text)
            ids.append(cells.each_row(text, of_values))
        for name, (low, high) in self.ranges.items():
            numbers.append((features[name] - low) / (high - low or 1))
        for name, scale in self.quantiles.items():
            gaps = np.isnan(features[name])
            numbers.append(
                np.where(gaps, 0.5, np.interp(features[name], scale.values, scale.ranks))
            )
            numbers += [gaps] * scale.has_gaps
        return np.column_stack(ids), np.column_stack(numbers).astype(np.float32)

    @cached_property
    def _indexes(self) -> dict[str, pd.Index]:
        return {name: pd.Index(values, object) for name, values in self.vocabularies.items()}

    @cached_property
    def _value_sets(self) -> dict[str, pa.Array]:
        return {name: pa.array(values, pa.string()) for name, values in self.vocabularies.items()}

    def _ids(self, name: str, text: Text) -> np.ndarray:
        # Arrow looks up several times faster, but hashes the whole vocabulary at every call.
        if len(text.dictionary) * 8 > len(self.vocabularies[name]):
            found = pc.index_in(text.dictionary, self._value_sets[name]).fill_null(-1).to_numpy()
        else:
            found = self._indexes[name].get_indexer(pd.Index(cells.strings(text), object))
        return np.asarray(found + 1, np.int32)

    def _slots(self, name: str, text: Text) -> np.ndarray:
        bag = self.bags[name]
        items, owners = items_of(text, bag.separator)
        slot = np.arange(len(owners)) - np.searchsorted(owners, owners)
        slots, fits = (
            np.full((len(text.dictionary), bag.slots), NO_ITEM, np.int32),
            slot < bag.slots,
        )
        slots[owners[fits], slot[fits]] = cells.each_row(items, self._ids(name, items))[fits]
        return slots

    def _domain_column(self, chunk: Chunk, own: str) -> str:
        """A column `domain` stands in for one that is absent, or that was a file's name."""
        is_feature = "domain" in map(key_of, [*self.vocabularies, *self.numeric])
        has_own = chunk.has_own(own) if own in ("file", "folder") else chunk.has(own)
        return "domain" if chunk.has_own("domain") and not (has_own or is_feature) else own

    def _known(self, chunk: Chunk) -> str:
        known = f"known: {', '.join(self.domains[:40])}."
        if self.recipe and not (chunk.has_own(self.recipe.domain) or chunk.has_own("domain")):
            return f"{known} That came from the file's path: add a column `domain`."
        return known
