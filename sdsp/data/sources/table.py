"""Users' own files as a data set."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk, key_of
from sdsp.columns.mapping import ColumnMapping, SideTable
from sdsp.config import setting
from sdsp.data.copies.hashing import RowHashes, hash_rows
from sdsp.data.events import weights_of
from sdsp.data.files.format import FileFormat
from sdsp.data.files.listing import DataFile, format_of, list_files, split_query, under
from sdsp.data.files.reading import Reader
from sdsp.data.limits import MAX_FEATURES
from sdsp.data.sources.history_keys import HistoryKeys
from sdsp.data.sources.side_tables import Join, side_table
from sdsp.data.sources.source import LabelledRows
from sdsp.data.sources.time_column import PARTS, TimeColumn
from sdsp.data.splits.by_column import NO_PART, read_parts
from sdsp.data.splits.by_time import CUT_OFF_KEYS
from sdsp.data.splits.methods import FRACTIONS, uniform_by_user
from sdsp.errors import InputError
from sdsp.features.feature import Feature, kinds_with_keys

_MISSING = ["", "\\N", "NULL"]  # and not NA, which is also North America
WORKING_FOLDER = "<job>/"  # in a job, before what was a whole path on the machine that sent it
_ROW_NUMBER = re.compile(
    r"|unnamed:? ?\d+|_*index(_level_0__)?|row[ _]?(number|num)?", re.IGNORECASE
)

if TYPE_CHECKING:

    class FeatureKeys: ...

else:  # a field for each kind of feature, such as `categorical`, empty by default
    _KEYS = [
        (k, v.key_type, field(default_factory=v.key_type)) for k, v in kinds_with_keys().items()
    ]
    FeatureKeys = make_dataclass("FeatureKeys", _KEYS, frozen=True)


@dataclass(frozen=True)
class TableSource(FeatureKeys, HistoryKeys, FileFormat):
    path: str | None = None
    files: str | None = None
    domain: str = "domain"
    label: str = "label"
    positive_above: float | None = None
    weight: str | None = None
    user: str | None = None
    item: str | None = None
    time: str | None = None
    time_format: str | None = None
    per_domain: list[str] = field(default_factory=list)
    monthly: list[str] = field(default_factory=list)
    aliases: dict[str, list[str]] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    min_count: int = setting(1, ge=1)
    groups: dict[str, list[str]] = field(default_factory=dict)
    rare_rows: int = setting(0, ge=0)
    rare: Literal["merge", "drop"] = "merge"
    split: Literal["auto", "random", "time", "user", "files", "column"] = "auto"
    split_column: str | None = None
    fractions: list[float] = field(default_factory=lambda: list(FRACTIONS))
    validation_from: str | None = None
    test_from: str | None = None
    validation: str | None = None
    test: str | None = None
    sample: float = setting(1.0, gt=0, le=1)
    allow_copies: bool = False

    def __post_init__(self) -> None:
        if self.split == "auto":
            usual = "time" if self.time or self.cut_offs else "random"
            object.__setattr__(self, "split", "column" if self.split_column else usual)
        if self.split != "column":  # so that an override of data.split is enough
            object.__setattr__(self, "split_column", None)

    @property
    def is_split_given(self) -> bool:
        return self.split in ("files", "column")

    @property
    def cut_offs(self) -> list[str]:
        return [date for date in (self.validation_from, self.test_from) if date]

    @property
    def why_split(self) -> str:
        if self.split == "random" and not self.time:
            return "the spec names no column of times as data.time"
        return (
            "data.time names it as each row's time"
            if self.split == "time"
            else "data.split says so"
        )

    @cached_property
    def time_column(self) -> TimeColumn:
        assert self.time
        return TimeColumn(self.time, self.time_format, self.time_chunks)

    def time_chunks(self) -> Iterator[Chunk]:
        """The rows that have a domain, for a look at their times."""
        mapping = self.mapping({key_of(name) for name in self._columns()})
        for chunk, _ in self.chunks(mapping, [self.domain], Counter(), Counter(), False):
            yield chunk.where(~_is_missing(mapping.domain_of(chunk)))

    @cached_property
    def features(self) -> list[Feature]:
        kinds = kinds_with_keys().items()
        return [feature for key, kind in kinds for feature in kind.declared(getattr(self, key))]

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def has_ratings(self) -> bool:
        return self.positive_above is not None

    @property
    def _needs_label(self) -> bool:
        is_named = self.has_ratings or self.label != TableSource.label
        return is_named or self.preparation.needs_both_labels

    @cached_property
    def logs(self) -> list[tuple[DataFile, int]]:
        """The log's files, each with the number of its split under data.split=files."""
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

    @cached_property
    def readers(self) -> list[Reader]:
        """Of each of `logs`."""
        aliases = (other for names in self.aliases.values() for other in names)
        return [Reader(file, self, [*self._columns(), *aliases]) for file, _ in self.logs]

    def side_readers(self, join: Join) -> list[Reader]:
        expected = [join.side_key or join.key, *self.feature_names]
        given = join.file or FileFormat()
        return [Reader(file, given, expected, self) for file in self._beside(join.path)]

    def headers(self) -> list[pa.Schema]:
        """Of each file of the log that is not empty."""
        firsts = (next(reader.chunks(Counter()), None) for reader in self.readers)
        if not (headers := [first.table.schema for first in firsts if first is not None]):
            raise InputError(f"Every file of {self.path} is empty.")
        return headers

    def content(self) -> Iterator[bytes]:
        self.check()
        places = {"path", "files", "validation", "test"}
        values = [getattr(self, own.name) for own in fields(self) if own.name not in places]
        yield repr(values).encode()
        for file, part in self.every_file():
            name = file.path.rpartition("/")[2]
            digest = hashlib.sha256(repr((part, name, file.from_path)).encode())
            with file.open() as content:
                while block := content.read(2**22):
                    digest.update(block)
            yield digest.digest()

    def open(
        self, dropped: Counter[str], noted: Counter[str]
    ) -> tuple[ColumnMapping, Iterator[LabelledRows]]:
        self.check()
        mapping = self.mapping({key_of(name) for name in self._columns()})
        chunks = self.chunks(mapping, self._columns(), dropped, noted, self._seeks_copies)
        return mapping, (self.labelled(chunk, mapping, part, dropped) for chunk, part in chunks)

    def mapping(self, keys: set[str] | None = None) -> ColumnMapping:
        """With the side tables' columns of these keys, or with all of them."""
        sides = [side for join in self.joins if (side := self._side_table(join, keys)).columns]
        spelled = {name: parsing.normalised(values) for name, values in self.groups.items()}
        return ColumnMapping(
            self.domain, spelled, [], self.aliases, self.per_domain, self.monthly, sides
        )

    def check(self) -> None:
        self.preparation.check()
        names = self.feature_names
        if len(names) > MAX_FEATURES or not self.preparation.features:
            *keys, last = (f"data.{key}" for key in kinds_with_keys())
            raise InputError(
                f"{', '.join(keys)} and {last} list {len(names)} features, and 1 to "
                f"{MAX_FEATURES:,} are needed. `sdsp init` drafts them."
            )
        for key, count in Counter(map(key_of, [self.label, *names])).items():
            if count > 1:
                name = next(name for name in names if key_of(name) == key)
                raise InputError(f"{name} is listed twice among the label and the features.")
        others = [self.label, self.domain, *names]
        if self.weight and key_of(self.weight) in map(key_of, others):
            raise InputError(
                f"{self.weight} is data.weight, so it cannot also be a feature, the label or the "
                "domain."
            )
        if self.split == "column" and not self.split_column:
            raise InputError("data.split=column needs the column data.split_column.")
        if self.split_column and key_of(self.split_column) in map(key_of, others):
            raise InputError(
                f"{self.split_column} is data.split_column, so it cannot also be a feature, the "
                "label or the domain."
            )
        if loose := {*self.per_domain, *self.monthly} - {*self.id_fields}:
            raise InputError(
                f"{min(loose)} is in data.per_domain or data.monthly, but not categorical."
            )
        self.check_history()
        if self.split == "time" and not self.time:
            raise InputError("data.split=time needs the column data.time.")
        if len(self.cut_offs) == 1 or (self.cut_offs and self.split != "time"):
            raise InputError(f"{' and '.join(CUT_OFF_KEYS)} go together, in a split by time.")
        if len(self.fractions) != len(FRACTIONS) or min(self.fractions) <= 0:
            raise InputError("data.fractions is three numbers above 0, such as [0.8,0.1,0.1].")
        if (self.cut_offs or self.is_split_given) and tuple(self.fractions) != FRACTIONS:
            raise InputError(
                "data.fractions cannot go with cut-off dates, held-out files or a split column."
            )
        if (self.split == "user" or self.sample < 1) and not self.user:
            raise InputError("data.split=user and data.sample need the column data.user.")

    def _columns(self) -> list[str]:
        times = self.time.split(PARTS) if self.time and self._reads_times else []
        times = times if len(times) == 3 else [PARTS.join(times)]
        label = self.label if self._needs_label else None
        named = [self.domain, label, self.weight, self.user, self.item, self.split_column, *times]
        return [*filter(None, named), *(join.key for join in self.joins), *self.feature_names]

    @property
    def _reads_times(self) -> bool:
        return self.split in ("time", "column", "files") or bool(self.history)

    @cached_property
    def _keys(self) -> set[str]:
        """The `key_of` each column in use."""
        others = (other for names in self.aliases.values() for other in names)
        return {key_of(name) for name in [*self._columns(), self.label, *others]}

    @property
    def _seeks_copies(self) -> bool:
        return self.preparation.finds_copies and not self.allow_copies

    @cached_property
    def _uncompared(self) -> set[str]:
        """Unused columns that only some given files have, which would hide their overlap."""
        if self.split != "files":
            return set()
        each = [set(map(key_of, header.names)) for header in self.headers()]
        return set.union(*each) - set.intersection(*each) - self._keys

    @cached_property
    def _spellings_differ(self) -> bool:
        """Whether files may spell one value differently, as 7.0 for 7 after being saved anew."""
        formats = {format_of(file.path) for file, _ in self.logs}
        return len(formats) > 1 or (self.split == "files" and formats != {"parquet"})

    def chunks(
        self,
        mapping: ColumnMapping,
        required: list[str],
        dropped: Counter[str],
        noted: Counter[str],
        every_column: bool = True,
    ) -> Iterator[tuple[Chunk, int]]:
        """With their side tables' columns, and each with its file's number from `logs`."""

        def wanted(name: str) -> bool:
            return every_column or key_of(name) in self._keys

        for reader, (_, part) in zip(self.readers, self.logs, strict=True):
            for chunk in reader.chunks(dropped, wanted):
                chunk = mapping.with_side_tables(mapping.with_aliases(chunk), noted)
                chunk.require(required)
                if len(chunk):
                    yield chunk, part

    def labelled(
        self, chunk: Chunk, mapping: ColumnMapping, part: int, dropped: Counter[str]
    ) -> LabelledRows:
        """The rows that can be used. `dropped` gets the others, by reason."""
        domains = mapping.domain_of(chunk)
        if (lacking := _is_missing(domains)).any():  # first, since a row of sums can be among them
            dropped[f"with no {self.domain}"] += int(lacking.sum())
            chunk, domains = chunk.where(~lacking), domains.filter(~lacking)
        has_labels = self._needs_label or chunk.has(self.label)
        labels = self._labels(chunk) if has_labels else np.ones(len(chunk))
        item = self.item if self.item in self.preparation.required_ids else None
        users, items = (parsing.hashes(chunk.ids(n)) if n else None for n in (self.user, item))
        order = np.full(len(chunk), part, np.int8) if self.split == "files" else None
        reasons = {f"with no {self.label}": np.isnan(labels)}
        for name in self.preparation.required_ids:
            reasons[f"with no {name}"] = _is_missing(chunk.ids(name))
        times = self.time_column.read(chunk) if self.time and self._reads_times else None
        if self.split == "time" and times is not None:
            order = times
            reasons[f"with no {self.time}"] = np.isnan(order)
        if self.split_column:
            order = read_parts(chunk, self.split_column)
            reasons[f"with no {self.split_column}"] = order == NO_PART
        weights = weights_of(chunk, self.weight) if self.weight else None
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
        times = (
            times[keep] if times is not None and (self.history or self.split != "time") else None
        )
        more = users, order, ratings, items, weights, hashes, times
        return LabelledRows(chunk, domains.filter(keep), labels[keep], *more)

    def _labels(self, chunk: Chunk) -> np.ndarray:
        labels, seen = chunk.labels(self.label, self.positive_above), self._first_negatives
        for negative in (0, -1):
            if negative not in seen and (rows := labels == negative).any():
                seen[negative] = f"{negative} in {chunk.place_of(int(rows.argmax()))}"
        if len(seen) > 1:
            raise InputError(
                f"{self.label} is {' and '.join(seen.values())}. If both are negative, add "
                "data.positive_above=0. If one means unknown, leave those cells empty."
            )
        return np.asarray(labels.clip(min=0))

    @cached_property
    def _first_negatives(self) -> dict[int, str]:
        """Where the labels 0 and -1 were met, in any chunk so far."""
        return {}

    def _hashes(self, chunk: Chunk) -> RowHashes:
        """A file's path counts only where it gives a column that is in use."""
        outcome = {key_of(name) for name in (self.label, self.weight) if name}
        columns = zip(chunk.table.column_names, chunk.table.columns, strict=True)
        own = [(name, column) for name, column in columns if self._is_compared(name)]
        by_path = (n for n in chunk.from_path if key_of(n) in self._keys and not chunk.has_own(n))
        own += [(n, pa.chunked_array([chunk.raw(n)])) for n in by_path if self._is_compared(n)]
        return hash_rows(own, outcome, self._spellings_differ)

    def _is_compared(self, name: str) -> bool:
        """A column of row numbers would tell every copy apart from its original."""
        if self.split_column and key_of(name) == key_of(self.split_column):
            return False  # and this one would hide the overlap of its parts
        is_row_number = _ROW_NUMBER.fullmatch(name.strip()) and key_of(name) not in self._keys
        return not is_row_number and key_of(name) not in self._uncompared

    def _beside(self, name: str) -> list[DataFile]:
        """Relative to data.path if data.files is set, and otherwise to its parent folder."""
        assert self.path
        if name.startswith(WORKING_FOLDER):
            return list_files(name.removeprefix(WORKING_FOLDER))
        address, query = split_query(self.path)
        parent = address.rstrip("/").rpartition("/")[0] if "/" in address.rstrip("/") else "."
        return list_files(under(self.path if self.files else f"{parent}{query}", name))

    def _side_table(self, join: Join, keys: set[str] | None) -> SideTable:
        chunks = (own for reader in self.side_readers(join) for own in reader.chunks(Counter()))
        numeric = [feature.name for feature in self.features if feature.reads_numbers]
        numeric += filter(None, [self.weight])
        return side_table(join, chunks, keys, self._columns(), numeric)


def _is_missing(text: parsing.Text) -> np.ndarray:
    return parsing.each_row(text, np.isin(parsing.strings(text), _MISSING))
