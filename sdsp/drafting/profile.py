"""One pass over a log: its domains in full, and an even sample of its rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from sdsp.data import cells
from sdsp.data.assigning import Assigner
from sdsp.data.chunk import Chunk, key_of
from sdsp.data.limits import MAX_FEATURES
from sdsp.data.reading import read_chunks
from sdsp.data.recipe import Recipe
from sdsp.data.source import Labelled, Layout
from sdsp.data.table import Table
from sdsp.drafting import names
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
    unusable: dict[str, str]  # the other columns, and why
    dropped: dict[str, int]
    noted: dict[str, int]

    @property
    def rows(self) -> int:
        return int(self.domains.rows.sum())

    @property
    def joined(self) -> set[str]:
        """The columns from side tables."""
        return {name for side in self.recipe.joins for name in side.columns}

    def repeats(self, name: str) -> float:
        """The share of rows whose value an earlier row has, which a sample of rows would hide."""
        if len(self.labels) == self.rows:
            values = self.sample[name].to_pandas()
            return float(values[values != ""].duplicated().mean())
        # So take every row, for a sample of the values.
        one_in = max(self.rows // len(self.labels), 1)
        found = (
            cells.hashes(rows.chunk.text(name))
            for rows in _labelled(self.table, self.recipe, Counter(), Counter())
        )
        return float(
            pd.Series(np.concatenate([h[h % one_in == 0] for h in found])).duplicated().mean()
        )


def profile_of(table: Table) -> Profile:
    recipe = table.recipe()
    table = replace(table, positive_above=_threshold(table, recipe))
    dropped, noted = Counter[str](), Counter[str]()
    unusable: dict[str, str] = {}
    layout = Layout([], [], recipe=recipe, rare_rows=table.rare_rows, rare=table.rare)
    assigner, parts, every, seen = Assigner(layout, table.split_seed, dropped, noted), [], 1, 0
    for rows in _labelled(table, recipe, dropped, noted):
        assigner.add(rows._replace(users=None, order=None))
        unusable |= {f.name: "it is nested" for f in rows.chunk.table.schema if _is_nested(f.type)}
        positions = np.arange(seen, seen := seen + len(rows.labels))
        parts.append(
            _as_text(rows.chunk.where(positions % every == 0), positions[positions % every == 0])
        )
        while sum(len(part) * part.num_columns for part in parts) > _MOST_SAMPLED_CELLS:
            every *= 2
            parts = [part.filter(part[""].to_numpy() % every == 0) for part in parts]
    found = assigner.finish()
    kept = found.domains >= 0
    sizes = np.bincount(found.domains[kept])
    rates = np.bincount(found.domains[kept], found.labels[kept]) / sizes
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
    sample = {
        spelling[key]: whole[key].combine_chunks().dictionary_encode() for key in common if key
    }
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
            chunk.require([table.domain, table.label])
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
    return pa.table(
        {name: chunk.text(name).dictionary_decode() for name in flat + by_path} | {"": positions}
    )


def _is_nested(kind: pa.DataType) -> bool:
    inner = kind.value_type if pa.types.is_list(kind) or pa.types.is_large_list(kind) else kind
    return bool(pa.types.is_nested(inner) or pa.types.is_binary(inner))
