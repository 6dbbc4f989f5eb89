"""Raw columns to ids and scaled numbers. `sdsp.data.fitting` makes one from training rows."""

import json
from collections import Counter
from collections.abc import Iterable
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
from sdsp.data.column_mapping import MERGED, Plain, Recipe, items_of
from sdsp.data.request import PATH_NAMES, Request

UNSEEN = "with a new or rare "
UNKNOWN_DOMAIN = "of a domain that the model does not know"
_NAMES_SHOWN = 5
NO_ITEM = -1  # fills the unused slots of a multi-valued feature
Features = dict[str, Any]  # a Text for a categorical or multi-valued one, floats for a number


@dataclass(frozen=True)
class EncodedRows:
    """Rows grouped by domain, so that each domain is a slice."""

    ids: np.ndarray  # [rows, categorical fields + slots of the multi-valued ones]
    numbers: np.ndarray  # [rows, numeric fields + flags for their gaps]
    counts: np.ndarray  # [domains]


class Noted(Counter[str]):
    """The scored rows that are worth a remark, by reason."""

    unknown_domains: tuple[str, ...] = ()  # the first few

    def add_unknown(self, names: Text) -> None:
        self[UNKNOWN_DOMAIN] += len(names)
        new = names.dictionary.take(names.indices.unique()[:_NAMES_SHOWN]).to_pylist()
        every = dict.fromkeys([*self.unknown_domains, *(name[:80] for name in new)])
        self.unknown_domains = tuple(every)[:_NAMES_SHOWN]


def quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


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

    @cached_property
    def numeric_columns(self) -> set[str]:
        """With their aliases."""
        aliases = self.recipe.aliases if self.recipe else {}
        return {other for name in self.numeric for other in (name, *aliases.get(name, ()))}

    @cached_property
    def optional_columns(self) -> list[str]:
        """What rows to score may have besides `columns`."""
        recipe = self.recipe or Recipe()
        aliases = [other for others in recipe.aliases.values() for other in others]
        return ["domain", *aliases, *recipe.joined]

    def encode(
        self, rows: pd.DataFrame | Chunk, counts: Noted | None = None
    ) -> tuple[EncodedRows, np.ndarray]:
        """The encoded rows, and the position in `rows` that each came from.

        Those of unknown domains come last, with a count of their own. `counts` gets how many they
        are, and how many rows had an unseen value or no match in a side table.
        """
        recipe, counts = self.recipe or Recipe(), Noted() if counts is None else counts
        chunk, names, domain = self.placed(rows, counts)
        features = {
            name: spellings.applied_to(recipe.category(chunk, name, names))
            for name, spellings in self._truths.items()
        }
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
        return EncodedRows(ids[order], numbers[order], sizes), order

    def placed(
        self, rows: pd.DataFrame | Chunk, counts: Noted, without: str | None = None
    ) -> tuple[Chunk, Text, np.ndarray]:
        """The rows with their side tables' columns, and each one's domain by name and number."""
        recipe = self.recipe or Recipe()
        given = rows if isinstance(rows, Chunk) else Chunk(cells.table_of(rows))
        chunk = recipe.with_aliases(
            Request.of(given, [*self.columns, *self.optional_columns], self.numeric_columns)
        )
        is_named = chunk.has_own(recipe.domain) or chunk.has_own("domain")
        if recipe.domain in recipe.joined:
            chunk = self._with_domain(recipe.with_side_tables(chunk, counts))
        else:  # it can be a side table's key
            chunk = recipe.with_side_tables(self._with_domain(chunk), counts)
        wanted = self.names[:2] if self.names else self.columns
        chunk.require([recipe.domain, *(name for name in wanted if name != without)])
        names = recipe.domain_of(chunk, self._domain_truths)
        domain = self.domain_numbers(names)
        if (unknown := domain < 0).any():
            if recipe.domain in PATH_NAMES and not is_named:
                advice = "That came from the file's path: add a column `domain`."
                known = ", ".join(self.domains[:40])
                chunk.refuse(unknown, names, f"Unknown domain {{}}; known: {known}. {advice}")
            counts.add_unknown(names.filter(unknown))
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

    @cached_property
    def _truths(self) -> dict[str, cells.Truths]:
        return {name: cells.Truths(values) for name, values in self.vocabularies.items()}

    @cached_property
    def _domain_truths(self) -> cells.Truths:
        groups = self.recipe.groups if self.recipe else {}
        return cells.Truths(v for name in self.domains for v in groups.get(name, [name]))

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

    def _with_domain(self, chunk: Chunk) -> Chunk:
        """A column `domain` stands in for one that is absent, or that was a file's name."""
        own = self.recipe.domain if self.recipe else "domain"
        is_feature = "domain" in map(key_of, [*self.vocabularies, *self.numeric])
        sources = [chunk.raw("domain")] if chunk.has_own("domain") and not is_feature else []
        if (of_path := chunk.of_path(own)) is not None:
            sources.insert(len(sources) if own in PATH_NAMES else 0, of_path)
        for column in sources:
            chunk = chunk.filled(own, column)
        return chunk
