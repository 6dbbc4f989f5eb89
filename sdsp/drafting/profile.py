"""One pass over a log: its domains in full, and an even sample of its rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sdsp.data import cells
from sdsp.data.chunk import Chunk, key_of
from sdsp.data.column_mapping import Recipe
from sdsp.data.domains_and_splits import Assigner
from sdsp.data.limits import MAX_FEATURES
from sdsp.data.reading import read_chunks
from sdsp.data.source import Labelled, Layout
from sdsp.data.table import Table
from sdsp.drafting import names
from sdsp.drafting.leaks import Labels
from sdsp.errors import InputError

_MOST_SAMPLED_CELLS = 3_000_000
_STARS = set(np.arange(0, 5.5, 0.5))


@dataclass(frozen=True)
class Profile:
    table: Table
    recipe: Recipe
    domains: pd.DataFrame  # rows and positive_rate
    sample: dict[str, cells.Text]  # of the columns that every file has
    labels: np.ndarray  # the sample's
    sampled_domains: np.ndarray
    weights: np.ndarray
    is_copy: np.ndarray
    unusable: dict[str, str]  # the other columns, and why
    dropped: dict[str, int]
    noted: dict[str, int]

    @property
    def rows(self) -> int:
        return int(self.domains.rows.sum())

    @property
    def is_sampled(self) -> bool:
        return len(self.labels) < self.rows

    @cached_property
    def by_domain(self) -> dict[str, Labels]:
        """Without copies, by which any column of many values would predict the label."""
        rows = np.flatnonzero(~self.is_copy)
        groups = pd.Series(rows).groupby(self.sampled_domains[rows]).indices
        return {
            self.domains.index[domain]: Labels(own, self.labels[own], self.weights[own])
            for domain, own in ((domain, rows[places]) for domain, places in groups.items())
        }

    @property
    def joined(self) -> set[str]:
        """The columns from side tables."""
        return {name for side in self.recipe.joins for name in side.columns}

    def repeats(self, name: str) -> float:
        """The share of rows whose value an earlier row has, which a sample of rows would hide."""
        if not self.is_sampled:
            values = self.sample[name].to_pandas()
            return float(values[values != ""].duplicated().mean())
        # So take every row, for a sample of the values.
        one_in = max(self.rows // len(self.labels), 1)
        table = replace(self.table, allow_copies=True)  # which saves hashing every column
        found = (
            cells.hashes(rows.chunk.text(name))
            for rows in _labelled(table, self.recipe, Counter(), Counter())
        )
        return float(
            pd.Series(np.concatenate([h[h % one_in == 0] for h in found])).duplicated().mean()
        )


def profile_of(table: Table) -> Profile:
    recipe = table.recipe()
    table = replace(table, positive_above=_threshold(table, recipe))
    dropped, noted = Counter[str](), Counter[str]()
    unusable: dict[str, str] = {}
    layout = Layout(
        [], [], recipe=recipe, split=table.split, rare_rows=table.rare_rows, rare=table.rare
    )
    assigner, parts, every, seen = Assigner(layout, table.split_seed, dropped, noted), [], 1, 0
    for rows in _labelled(table, recipe, dropped, noted):
        assigner.add(rows._replace(users=None))
        unusable |= {f.name: "it is nested" for f in rows.chunk.table.schema if _is_nested(f.type)}
        positions = np.arange(seen, seen := seen + len(rows.labels))
        parts.append(
            _as_text(rows.chunk.where(positions % every == 0), positions[positions % every == 0])
        )
        while sum(len(part) * part.num_columns for part in parts) > _MOST_SAMPLED_CELLS:
            every *= 2
            parts = [_thinned(part, every) for part in parts]
    found = assigner.finish()
    kept = found.domains >= 0
    sizes = np.bincount(found.domains[kept])
    weights = np.ones(len(kept), np.float32) if found.weights is None else found.weights
    positives, mass = (
        np.bincount(found.domains[kept], own[kept]) for own in (found.labels * weights, weights)
    )
    rates = positives / mass
    domains = pd.DataFrame(
        {"rows": sizes, "positive_rate": rates}, pd.Index(found.names, name="domain")
    )
    spelled = [{key_of(name): name for name in part.column_names} for part in parts]
    spelling = {key: name for own in reversed(spelled) for key, name in own.items()}
    common = [key for key in spelled[0] if all(key in own for own in spelled)]
    alike = (
        p.select([own[key] for key in common]).rename_columns(common)
        for p, own in zip(parts, spelled, strict=True)
    )
    whole = pa.concat_tables(alike)
    whole = whole.filter(kept[whole[""].to_numpy()])
    at = whole[""].to_numpy()
    sample = {spelling[key]: _compact(whole[key].combine_chunks()) for key in common if key}
    unusable |= {name: "some files lack it" for key, name in spelling.items() if key not in common}
    noted = Counter(
        {reason: rows for reason, rows in noted.items() if not reason.startswith("moved")}
    )
    return Profile(
        table,
        recipe,
        domains,
        sample,
        found.labels[at],
        found.domains[at],
        weights[at].astype(float),
        np.isin(at, found.copies),
        unusable,
        dict(+dropped),
        dict(+noted),
    )


def _chunks(
    table: Table, recipe: Recipe, dropped: Counter[str], noted: Counter[str]
) -> Iterator[tuple[Chunk, int]]:
    for file, part in table.logs:
        for chunk in read_chunks(file, table, dropped):
            chunk = recipe.completed(chunk, noted)
            chunk.require(filter(None, [table.domain, table.label, table.weight]))
            if chunk.table.num_columns > MAX_FEATURES:
                raise InputError(f"{file.shown} has over {MAX_FEATURES:,} columns.")
            if len(chunk):
                yield chunk, part


def _labelled(
    table: Table, recipe: Recipe, dropped: Counter[str], noted: Counter[str]
) -> Iterator[Labelled]:
    for chunk, part in _chunks(table, recipe, dropped, noted):
        yield table.usable(chunk, recipe, part, dropped)


def _threshold(table: Table, recipe: Recipe) -> float | None:
    """3 for one to five stars. Reading other ratings then asks for theirs."""
    if table.positive_above is not None:
        return table.positive_above
    for chunk, _ in _chunks(table, recipe, Counter(), Counter()):
        values = chunk.text(table.label).dictionary
        numbers = set(cells.parse_numbers(values, chunk.marks)[~cells.is_gap(values)])
        # Zeros are the sign of a count, which three would cut in the wrong place.
        stars = _STARS if names.mentions(table.label, names.RATING) else _STARS - {0}
        return 3 if numbers <= stars and max(numbers, default=0) > 3 else None
    return None


def _as_text(chunk: Chunk, positions: np.ndarray) -> pa.Table:
    """The column with no name holds the rows' positions."""
    fields = (field for field in chunk.table.schema if key_of(field.name))
    flat = [field.name.strip() for field in fields if not _is_nested(field.type)]
    by_path = [
        key for key in chunk.from_path if key not in ("file", "folder") and not chunk.has_own(key)
    ]
    return pa.table({name: _compact(chunk.text(name)) for name in flat + by_path} | {"": positions})


def _thinned(part: pa.Table, every: int) -> pa.Table:
    part = part.filter(part[""].to_numpy() % every == 0)
    texts = {name: _compact(part[name].combine_chunks()) for name in part.column_names if name}
    return pa.table(texts | {"": part[""]})


def _compact(text: cells.Text) -> cells.Text:
    """With each value in use once. Spelled out in every row, a side table's lists can take GBs."""
    used = pc.dictionary_encode(text.indices)
    return text.dictionary.take(used.dictionary).dictionary_encode().take(used.indices)


def _is_nested(kind: pa.DataType) -> bool:
    inner = kind.value_type if pa.types.is_list(kind) or pa.types.is_large_list(kind) else kind
    return bool(pa.types.is_nested(inner) or pa.types.is_binary(inner))
