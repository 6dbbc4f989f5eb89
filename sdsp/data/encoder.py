"""From raw rows to what a network reads: each row's domain, ids and numbers."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sdsp.columns import parsing
from sdsp.columns.chunk import PATH_NAMES, Chunk, key_of
from sdsp.columns.mapping import MERGED, ColumnMapping, WithoutCaches
from sdsp.columns.parsing import Text
from sdsp.columns.scoring_chunk import ScoringChunk
from sdsp.data.dated_rows import DatedRows
from sdsp.data.sources.time_column import PARTS
from sdsp.errors import InputError
from sdsp.features.feature import Feature, Values
from sdsp.features.schema import Schema
from sdsp.history.events import Events
from sdsp.history.history import History

UNKNOWN_DOMAIN = "of a domain that the model does not know"
_NAMES_SHOWN = 5
# The data's fingerprint covers the JSON, and so the order of its keys. Any others come last.
_KEY_ORDER = ("domains", "vocabularies", "ranges", "quantiles", "bags", "recipe")


@dataclass(frozen=True)
class EncodedRows:
    """Rows grouped by domain, so that each domain is a slice."""

    ids: np.ndarray  # [rows, columns], as in `Schema.id_columns`
    numbers: np.ndarray  # [rows, columns], as in `Schema.number_columns`
    counts: np.ndarray  # [domains]


class ScoringCounts(Counter[str]):
    """The scored rows that are worth a remark, by reason."""

    unknown_domains: tuple[str, ...] = ()  # the first few

    def add_unknown(self, names: Text) -> None:
        self[UNKNOWN_DOMAIN] += len(names)
        new = names.dictionary.take(names.indices.unique()[:_NAMES_SHOWN]).to_pylist()
        every = dict.fromkeys([*self.unknown_domains, *(name[:80] for name in new)])
        self.unknown_domains = tuple(every)[:_NAMES_SHOWN]


def quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


@dataclass(frozen=True)
class Encoder(WithoutCaches):
    domains: list[str]
    schema: Schema
    mapping: ColumnMapping | None = None  # None for a named data set
    # For each domain and then the fallback. They are saved with the weights, and not in the JSON.
    histories: Sequence[History] = ()

    @classmethod
    def from_json(cls, content: str | bytes) -> Self:
        saved = json.loads(content)
        mapping = ColumnMapping.from_json(saved["recipe"]) if "recipe" in saved else None
        return cls(saved["domains"], Schema.load(saved), mapping)

    @cached_property
    def json(self) -> str:
        parts = {"domains": self.domains, "recipe": self.mapping} | self.schema.save()
        ordered = (dict.fromkeys(_KEY_ORDER) | parts).items()
        used = {key: part for key, part in ordered if part is not None}
        return json.dumps(used, default=lambda part: part.__getstate__())

    @cached_property
    def columns(self) -> list[str]:
        """What rows to score must have."""
        features = sorted(self.schema, key=lambda feature: feature.reads_numbers)
        return self._mapping.columns_for(feature.name for feature in features)

    @cached_property
    def optional_columns(self) -> list[str]:
        """What rows to score may have besides `columns`."""
        aliases = [other for others in self._mapping.aliases.values() for other in others]
        return ["domain", *aliases, *self._mapping.joined, *self.time_columns]

    @cached_property
    def time_columns(self) -> list[str]:
        """Those that date a row, if the model has a history."""
        return self.schema.history.time.split(PARTS) if self.schema.history else []

    @cached_property
    def event_columns(self) -> list[str]:
        """What events have besides the columns of rows to score."""
        history = self.schema.history
        return [*filter(None, [history.label, history.weight])] if history else []

    @cached_property
    def numeric_columns(self) -> set[str]:
        """With their aliases."""
        names = [feature.name for feature in self.schema if feature.reads_numbers]
        return {other for name in names for other in (name, *self._mapping.aliases.get(name, ()))}

    def encode(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts | None = None
    ) -> tuple[EncodedRows, np.ndarray]:
        """The encoded rows, and the position in `rows` that each came from.

        Those of unknown domains come last, with a count of their own. `counts` gets how many they
        are, and how many rows had an unseen value or no match in a side table.
        """
        counts = ScoringCounts() if counts is None else counts
        chunk, names, domains = self.complete(rows, counts, self.columns)

        def values_of(feature: Feature) -> Values:
            return Values(feature.read_to_score(chunk, self._mapping, names), domains)

        ids, numbers = self.schema.encode(values_of, len(chunk), counts)
        groups = domains % (len(self.domains) + 1)
        if self.schema.history:
            dated = self._dated(chunk, names, domains)
            ids, numbers = dated.described(self.histories, ids, numbers, counts)
        order = np.argsort(groups, kind="stable")
        sizes = np.bincount(groups, minlength=len(self.domains) + 1)
        return EncodedRows(ids[order], numbers[order], sizes), order

    def events(self, rows: pd.DataFrame | Chunk, dropped: Counter[str]) -> Events:
        """From labelled rows. `dropped` gets those that cannot be events, by reason."""
        if not (settings := self.schema.history):
            raise InputError(
                "This model has no history to add events to. Train one with data.history."
            )
        required = [*settings.ids, settings.label, *self.time_columns]
        chunk, names, domains = self.complete(rows, ScoringCounts(), required)
        dropped[UNKNOWN_DOMAIN] += int((domains < 0).sum())
        return self._dated(chunk, names, domains).as_events(dropped)

    def _dated(self, chunk: Chunk, names: Text, domains: np.ndarray) -> DatedRows:
        ids = self.schema.history.ids if self.schema.history else []
        features = (own for own in self.schema if own.name in ids)
        texts = {own.name: own.read_to_score(chunk, self._mapping, names) for own in features}
        return DatedRows(self.schema, chunk, texts, domains)

    def complete(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts, required: Iterable[str]
    ) -> tuple[Chunk, Text, np.ndarray]:
        """The rows with their side tables' columns, and each one's domain by name and number."""
        mapping, wanted = self._mapping, [*self.columns, *self.optional_columns]
        given = rows if isinstance(rows, Chunk) else Chunk(parsing.table_of(rows))
        chunk = mapping.with_aliases(ScoringChunk.of(given, wanted, self.numeric_columns))
        is_named = chunk.has_own(mapping.domain) or chunk.has_own("domain")
        if mapping.domain in mapping.joined:
            chunk = self._with_domain(mapping.with_side_tables(chunk, counts))
        else:  # the domain can be a side table's key
            chunk = mapping.with_side_tables(self._with_domain(chunk), counts)
        chunk.require([mapping.domain, *required])
        names = mapping.domain_of(chunk, self._domain_spellings)
        numbers = [self._domain_numbers.get(name, -1) for name in parsing.strings(names)]
        domains = parsing.each_row(names, np.array(numbers, np.int16))
        if (unknown := domains < 0).any():
            if mapping.domain in PATH_NAMES and not is_named:
                advice = "That came from the file's path: add a column `domain`."
                known = ", ".join(self.domains[:40])
                chunk.refuse(unknown, names, f"Unknown domain {{}}; known: {known}. {advice}")
            counts.add_unknown(names.filter(unknown))
        return chunk, names, domains

    @cached_property
    def _mapping(self) -> ColumnMapping:
        return self.mapping or ColumnMapping()

    @cached_property
    def _domain_numbers(self) -> dict[str, int]:
        numbers = {name: number for number, name in enumerate(parsing.normalised(self.domains))}
        return numbers | dict.fromkeys(self._mapping.merged, numbers.get(MERGED, -1))

    @cached_property
    def _domain_spellings(self) -> parsing.BooleanSpellings:
        groups = (self._mapping.groups.get(name, [name]) for name in self.domains)
        return parsing.BooleanSpellings(value for group in groups for value in group)

    def _with_domain(self, chunk: Chunk) -> Chunk:
        """A column `domain` stands in for one that is absent, or that was a file's name."""
        own = self._mapping.domain
        is_feature = any(key_of(feature.name) == "domain" for feature in self.schema)
        sources = [chunk.raw("domain")] if chunk.has_own("domain") and not is_feature else []
        if (of_path := chunk.of_path(own)) is not None:
            sources.insert(len(sources) if own in PATH_NAMES else 0, of_path)
        for column in sources:
            chunk = chunk.filled(own, column)
        return chunk
