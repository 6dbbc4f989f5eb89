"""Users' own files as a data set."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from sdsp.config import setting
from sdsp.data import cells
from sdsp.data.chunk import Chunk, key_of
from sdsp.data.column_mapping import Recipe, SideTable
from sdsp.data.limits import MAX_FEATURES
from sdsp.data.listing import DataFile, format_of, list_files, under
from sdsp.data.reading import FileFormat, read_chunks
from sdsp.data.row_hashes import RowHashes, hash_rows
from sdsp.data.side_tables import Join, side_table
from sdsp.data.source import Labelled, Layout, Source
from sdsp.data.splits import uniform_by_user
from sdsp.errors import InputError

_MISSING = ["", "\\N", "NULL"]  # and not NA, which is also North America
WORKING_FOLDER = "<job>/"  # in a job, before what was a whole path on the machine that sent it
_ROW_NUMBER = re.compile(
    r"|unnamed:? ?\d+|_*index(_level_0__)?|row[ _]?(number|num)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Table(Source, FileFormat):
    path: str | None = None
    files: str | None = None
    domain: str = "domain"
    label: str = "label"
    positive_above: float | None = None
    weight: str | None = None
    user: str | None = None
    item: str | None = setting(None, task="ranking")
    time: str | None = None
    time_format: str | None = None
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    multi_valued: dict[str, str] = field(default_factory=dict)
    per_domain: list[str] = field(default_factory=list)
    monthly: list[str] = field(default_factory=list)
    aliases: dict[str, list[str]] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    min_count: int = setting(1, ge=1)
    groups: dict[str, list[str]] = field(default_factory=dict)
    rare_rows: int = setting(0, ge=0)
    rare: Literal["merge", "drop"] = "merge"
    split: Literal["random", "time", "user", "files"] = "random"
    validation: str | None = None
    test: str | None = None
    sample: float = setting(1.0, gt=0, le=1)
    allow_copies: bool = False

    @property
    def features(self) -> list[str]:
        return [*self.categorical, *self.multi_valued, *self.numeric]

    @property
    def has_ratings(self) -> bool:
        return self.positive_above is not None

    @property
    def has_attributes(self) -> bool:
        return bool(self._attributes or self.multi_valued)

    @property
    def _attributes(self) -> list[str]:
        pair = {key_of(name) for name in (self.user, self.item) if name}
        return [name for name in self.categorical if key_of(name) not in pair]

    @property
    def _needs_label(self) -> bool:
        """A log for ranking may hold nothing but positives."""
        return not self.ranks or self.has_ratings or self.label != Table.label

    @property
    def id_fields(self) -> list[str]:
        return self.categorical

    @cached_property
    def logs(self) -> list[tuple[DataFile, int]]:
        """Each with the number of its split, where files give that."""
        if not self.path:
            raise InputError("Say where the data is, with data.path=PATH.")
        held_out = (self.validation, self.test)
        if (self.split == "files") != all(held_out) or any(held_out) != all(held_out):
            raise InputError("data.split=files, data.validation and data.test go together.")
        given = [(f, n) for n, name in enumerate(held_out, 1) if name for f in self._beside(name)]
        if len({file.path for file, _ in given}) < len(given):
            raise InputError("A file is in both data.validation and data.test.")
        elsewhere = {file.path for file, _ in given}
        elsewhere |= {file.path for join in self.joins for file in self._beside(join.path)}
        own = list_files(under(self.path, self.files) if self.files else self.path)
        if not (train := [(file, 0) for file in own if file.path not in elsewhere]):
            raise InputError("Every file of data.path is a side table or held out.")
        return train + given

    def every_file(self) -> list[tuple[DataFile, int]]:
        return self.logs + [(file, -1) for join in self.joins for file in self._beside(join.path)]

    def content(self) -> Iterator[bytes]:
        self.check()
        places = {"path", "files", "validation", "test"}
        yield repr(
            [getattr(self, own.name) for own in fields(self) if own.name not in places]
        ).encode()
        for file, part in self.every_file():
            with file.open() as content:
                digest = hashlib.sha256(
                    repr((part, file.path.rpartition("/")[2], file.from_path)).encode()
                )
                while block := content.read(2**22):
                    digest.update(block)
            yield digest.digest()

    def open(self, dropped: Counter[str], noted: Counter[str]) -> tuple[Layout, Iterator[Labelled]]:
        self.check()
        recipe = self.recipe({key_of(name) for name in self._columns()})
        layout = Layout(
            self.categorical,
            self.numeric,
            self.multi_valued,
            recipe,
            split=self.split,
            min_count=self.min_count,
            rare_rows=self.rare_rows,
            rare=self.rare,
        )
        if self.ranks:
            assert self.user and self.item
            layout = replace(
                layout,
                categorical=self._attributes,
                pair=(self.user, self.item),
                common_users=self.common_users,
            )
        return layout, self._labelled(recipe, dropped, noted)

    def recipe(self, keys: set[str] | None = None) -> Recipe:
        """With the side tables' columns of these keys, or with all of them."""
        sides = [side for join in self.joins if (side := self._side_table(join, keys)).columns]
        spelled = {name: _as_cells(values) for name, values in self.groups.items()}
        return Recipe(self.domain, spelled, [], self.aliases, self.per_domain, self.monthly, sides)

    def check(self) -> None:
        if self.ranks:
            self._check_ranking()
        if not 1 - self.ranks <= len(self.features) <= MAX_FEATURES:
            raise InputError(
                f"data.categorical, data.numeric and data.multi_valued list {len(self.features)} "
                f"features, and 1 to {MAX_FEATURES:,} are needed. `sdsp init` drafts them."
            )
        for key, count in Counter(map(key_of, [self.label, *self.features])).items():
            if count > 1:
                name = next(name for name in self.features if key_of(name) == key)
                raise InputError(f"{name} is listed twice among the label and the features.")
        others = [self.label, self.domain, *self.features]
        if self.weight and key_of(self.weight) in map(key_of, others):
            raise InputError(
                f"{self.weight} is data.weight, so it cannot also be a feature, the label or the "
                "domain."
            )
        if loose := {*self.per_domain, *self.monthly} - {*self.categorical}:
            raise InputError(
                f"{min(loose)} is in data.per_domain or data.monthly, but not categorical."
            )
        if not all(self.multi_valued.values()):
            raise InputError("data.multi_valued needs a separator for each column.")
        if self.split == "time" and not self.time:
            raise InputError("data.split=time needs the column data.time.")
        if (self.split == "user" or self.sample < 1) and not self.user:
            raise InputError("data.split=user and data.sample need the column data.user.")

    def _check_ranking(self) -> None:
        if not (self.user and self.item) or key_of(self.user) == key_of(self.item):
            raise InputError("data.task=ranking needs two columns, data.user and data.item.")
        if taken := {self.user, self.item} & {"rank", "score"}:
            raise InputError(f"Top items have a column {min(taken)} of their own. Rename yours.")
        if self.numeric:
            raise InputError(
                "Ranking takes no data.numeric. An item's attributes are categorical or "
                "multi-valued: put the numbers in bands, or set data.numeric=[]."
            )
        if self.weight:
            raise InputError("Ranking takes no data.weight: it counts a user's item once.")
        if self.split == "user":
            raise InputError("Ranking splits each user's rows, so data.split cannot be user.")

    def _columns(self) -> list[str]:
        time = self.time if self.split == "time" else None
        label = self.label if self._needs_label else None
        named = [self.domain, label, self.weight, self.user, self.item, time]
        return [*filter(None, named), *(join.key for join in self.joins), *self.features]

    @cached_property
    def _keys(self) -> set[str]:
        """Of the columns in use."""
        others = (other for names in self.aliases.values() for other in names)
        return {key_of(name) for name in [*self._columns(), self.label, *others]}

    @property
    def _seeks_copies(self) -> bool:
        """Ranking keeps one row of a user and an item, which leaves none."""
        return not (self.ranks or self.allow_copies)

    @cached_property
    def _uncompared(self) -> set[str]:
        """Unused columns that only some given files have, which would hide their overlap."""
        if self.split != "files":
            return set()
        firsts = (next(read_chunks(file, self, Counter())) for file, _ in self.logs)
        each = [set(map(key_of, chunk.table.column_names)) for chunk in firsts]
        return set.union(*each) - set.intersection(*each) - self._keys

    @cached_property
    def _spellings_differ(self) -> bool:
        """Or may: a held-out text file was often saved anew, with 7.0 for 7."""
        formats = {format_of(file.path) for file, _ in self.logs}
        return len(formats) > 1 or (self.split == "files" and formats != {"parquet"})

    def _labelled(
        self, recipe: Recipe, dropped: Counter[str], noted: Counter[str]
    ) -> Iterator[Labelled]:
        def wanted(name: str) -> bool:
            return self._seeks_copies or key_of(name) in self._keys

        for file, part in self.logs:
            for chunk in read_chunks(file, self, dropped, wanted):
                chunk = recipe.completed(chunk, noted)
                chunk.require(self._columns())
                if len(chunk):
                    yield self.usable(chunk, recipe, part, dropped)

    def usable(self, chunk: Chunk, recipe: Recipe, part: int, dropped: Counter[str]) -> Labelled:
        domains, labels = recipe.domain_of(chunk), np.ones(len(chunk))
        if self._needs_label or chunk.has(self.label):
            labels = chunk.labels(self.label, self.positive_above)
        users, items = (cells.hashes(chunk.ids(n)) if n else None for n in (self.user, self.item))
        order = np.full(len(chunk), part, np.int8) if self.split == "files" else None
        reasons = {
            f"with no {self.label}": np.isnan(labels),
            f"with no {self.domain}": _is_missing(domains),
        }
        if self.ranks:
            reasons |= {
                f"with no {n}": _is_missing(chunk.ids(n)) for n in (self.user, self.item) if n
            }
        if self.split == "time" and self.time:
            order = chunk.times(self.time, self.time_format)
            reasons[f"with no {self.time}"] = np.isnan(order)
        weights = _weights(chunk, self.weight) if self.weight else None
        if weights is not None:
            reasons[f"with no {self.weight}"] = np.isnan(weights)
            reasons[f"whose {self.weight} is 0"] = weights == 0
        if self.sample < 1 and users is not None:
            outside = uniform_by_user(users, self.split_seed, "sample") >= self.sample
            reasons["outside data.sample"] = outside
        keep = np.ones(len(chunk), bool)
        for reason, wrong in reasons.items():
            dropped[reason] += int((keep & wrong).sum())
            keep &= ~wrong
        ratings = chunk.numbers(self.label) if self.has_ratings else None
        users, order, ratings, items, weights = (
            None if each is None else each[keep] for each in (users, order, ratings, items, weights)
        )
        chunk = chunk.where(keep)
        hashes = self._hashes(chunk) if self._seeks_copies and len(chunk) else None
        more = users, order, ratings, items, weights, hashes
        return Labelled(chunk, domains.filter(keep), labels[keep], *more)

    def _hashes(self, chunk: Chunk) -> RowHashes:
        """A file's path counts only where it gives a column that is in use."""
        outcome = {key_of(name) for name in (self.label, self.weight) if name}
        columns = zip(chunk.table.column_names, chunk.table.columns, strict=True)
        own = [(name, column) for name, column in columns if self._is_compared(name)]
        by_path = (n for n in chunk.from_path if key_of(n) in self._keys and not chunk.has_own(n))
        own += [(name, pa.chunked_array([chunk.raw(name)])) for name in by_path]
        return hash_rows(own, outcome, self._spellings_differ)

    def _is_compared(self, name: str) -> bool:
        """An export numbers its rows afresh, copies and all."""
        is_row_number = _ROW_NUMBER.fullmatch(name.strip()) and key_of(name) not in self._keys
        return not is_row_number and key_of(name) not in self._uncompared

    def _beside(self, name: str) -> list[DataFile]:
        """In the folder that data.path is, when data.files is set, or else the one it is in."""
        assert self.path
        if name.startswith(WORKING_FOLDER):
            return list_files(name.removeprefix(WORKING_FOLDER))
        address, mark, query = (
            self.path.partition("?") if "://" in self.path else (self.path, "", "")
        )
        parent = address.rstrip("/").rpartition("/")[0] if "/" in address.rstrip("/") else "."
        return list_files(under(self.path if self.files else f"{parent}{mark}{query}", name))

    def _side_table(self, join: Join, keys: set[str] | None) -> SideTable:
        form = replace(self, columns=None, skip_rows=0)
        chunks = (c for file in self._beside(join.path) for c in read_chunks(file, form, Counter()))
        numeric = [*self.numeric, *filter(None, [self.weight])]
        return side_table(join, chunks, keys, self._columns(), numeric)


def _weights(chunk: Chunk, name: str) -> np.ndarray:
    """NaN for a gap."""
    weights = chunk.numbers(name)
    if (wrong := (weights < 0) | (weights > np.finfo(np.float32).max)).any():
        problem = f"the weight {name} is {{}}, and must be a finite number of 0 or more."
        chunk.refuse(wrong, chunk.text(name), problem)
    return weights.astype(np.float32)


def _is_missing(text: cells.Text) -> np.ndarray:
    return cells.each_row(text, np.isin(cells.strings(text), _MISSING))


def _as_cells(values: list[str]) -> list[str]:
    return list(cells.as_text(pa.array(values, "string")).to_pylist())
