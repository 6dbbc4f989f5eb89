"""Each row's domain and split, which take the whole log to decide."""

import logging
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sdsp.columns import parsing
from sdsp.columns.mapping import MERGED, ColumnMapping
from sdsp.data.copies.finder import CopyFinder, RepeatedRows
from sdsp.data.dataset import SPLITS
from sdsp.data.files.listing import in_natural_order
from sdsp.data.files.report_rows import BLANK, HEADERS, TOTALS
from sdsp.data.limits import MAX_DOMAIN_VALUES, MAX_DOMAINS, MAX_ROWS
from sdsp.data.preparation import RowArrays
from sdsp.data.sources.source import LabelledRows, Source
from sdsp.data.splits.methods import with_copies_together
from sdsp.data.splits.units import by_time, by_user, holds_out_users, is_in_order
from sdsp.errors import InputError

LEFT_OUT = -1
COPIES = "that copy an earlier row in every column, each in the same split as that row"
MOVED = "moved to training, as the first of a domain that had none there"
_HARMLESS_OVERLAP = 0.005  # of a split's rows; published splits have a few

log = logging.getLogger(__name__)


class AssignedRows(NamedTuple):
    names: list[str]  # of the domains
    merged: list[str]  # the rare values that make up the domain MERGED
    domains: np.ndarray  # for each row; LEFT_OUT where its domain was dropped
    splits: np.ndarray
    labels: np.ndarray
    users: np.ndarray | None
    ratings: np.ndarray | None
    weights: np.ndarray | None
    copies: np.ndarray  # the rows that copy an earlier one
    how_split: str
    times: np.ndarray | None
    is_in_order: bool  # whether each split follows the one before in time
    units: np.ndarray  # for folds


class Assigner:
    """Takes the log a chunk at a time, and holds a few bytes for each row."""

    def __init__(
        self,
        source: Source,
        mapping: ColumnMapping | None,
        dropped: Counter[str],
        noted: Counter[str],
        scratch: Path | None = None,
    ) -> None:
        self._source, self._mapping, self._dropped, self._noted = source, mapping, dropped, noted
        self._values = {name: number for number, name in enumerate(source.fixed_domains)}
        self._parts: dict[str, list[np.ndarray]] = {}
        self._rows, self._scratch = 0, scratch
        self._copy_finder: CopyFinder | None = None

    def add(self, rows: LabelledRows) -> None:
        numbers = [
            self._values.setdefault(v, len(self._values)) for v in parsing.strings(rows.domains)
        ]
        most = MAX_DOMAIN_VALUES if self._source.rare_rows else MAX_DOMAINS + 1  # with a gap
        if len(self._values) > most:
            raise _wrong_number_of_domains(f"over {most - 1:,}")
        if (rows_so_far := self._rows + len(rows.labels)) > MAX_ROWS:
            raise InputError(f"The data has over {MAX_ROWS:,} rows. Set data.sample to keep fewer.")
        self._rows = rows_so_far
        values = parsing.each_row(rows.domains, np.array(numbers, np.int32))
        own = {
            "domains": values,
            "labels": rows.labels.astype(np.int8),
            "users": rows.users,
            "items": rows.items,
            "order": rows.order,
            "times": rows.times,
            "ratings": None if rows.ratings is None else _as_float32(rows.ratings),
            "weights": rows.weights,
        }
        if rows.hashes:
            self._copy_finder = self._copy_finder or CopyFinder(self._scratch)
            self._copy_finder.add(rows.hashes)
        for name, part in own.items():
            if part is not None:
                self._parts.setdefault(name, []).append(part)

    def finish(self) -> AssignedRows:
        if not self._rows:
            raise InputError(f"The data has no usable rows.{self._left_out()}")
        no_data = sum(self._dropped[reason] for reason in (BLANK, HEADERS, TOTALS))
        joined = self._rows + self._dropped.total() - no_data
        for side in self._mapping.joins if self._mapping else ():
            if self._noted[side.unmatched] >= joined:
                raise InputError(
                    f"No row's {side.key} is in its side table, which has {side.keys[:3]}. Keys "
                    "are compared as text, so 007 is not 7."
                )
        whole = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        counts = np.bincount(whole["domains"], minlength=len(self._values))
        names, merged, numbers = self._domains(counts)
        domains = whole["domains"] = numbers[whole["domains"]]
        kept, preparation = domains != LEFT_OUT, self._source.preparation
        kept[kept.copy()] = preparation.select(_where(whole, kept), names, self._dropped)
        if not kept.any():
            raise InputError(f"The data has no usable rows.{self._left_out()}")
        domains[~kept] = LEFT_OUT
        splits = np.full(self._rows, LEFT_OUT, np.int8)
        splits[kept] = preparation.split(_where(whole, kept), names, self._noted)
        how_split = preparation.describe_split(_where(whole, kept), splits[kept])
        units = np.arange(1, self._rows + 1, dtype=np.int32)
        copies = self._settle_copies(kept, whole, splits, units)
        self._give_each_a_training_row(names, domains, splits, whole.get("order"))
        sizes = np.bincount(splits[kept], minlength=len(SPLITS))
        if not sizes.all():
            raise InputError(
                f"The {self._source.split} split leaves no {SPLITS[sizes.argmin()]} rows. The data "
                "is too small, or needs another data.split."
            )
        if preparation.needs_both_labels and len(np.unique(whole["labels"][splits == 0])) < 2:
            raise InputError(
                "Every training row has the same label, so there is nothing to learn."
                + self._left_out()
            )
        more = whole["labels"], whole.get("users"), whole.get("ratings"), whole.get("weights")
        folding = self._folding(whole, splits, units)
        return AssignedRows(
            names, merged, domains, splits, *more, copies, how_split, whole.get("times"), *folding
        )

    def _folding(
        self, whole: RowArrays, splits: np.ndarray, of_rows: np.ndarray
    ) -> tuple[bool, np.ndarray]:
        """Folds hold rows out as the split does: by time, by user, or else one by one."""
        split, times, users = self._source.split, whole.get("times"), whole.get("users")
        is_given = split in ("files", "column")
        if split == "time":
            return True, by_time(whole["order"])
        if is_given and times is not None and is_in_order(times, splits):
            return True, by_time(times)
        if users is not None and (split == "user" or (is_given and holds_out_users(users, splits))):
            return False, by_user(users)
        return False, of_rows

    def _settle_copies(
        self, kept: np.ndarray, whole: RowArrays, splits: np.ndarray, units: np.ndarray
    ) -> np.ndarray:
        """Finds the copies. Only a random split must be told to keep them with their originals."""
        labels, domains = whole["labels"], whole["domains"]
        repeats = self._copy_finder and self._copy_finder.repeats(kept, labels[kept], domains[kept])
        if not repeats:
            return np.empty(0, int)
        if self._source.split in ("files", "column"):
            self._check_overlap(repeats, whole["order"][kept])
        copies, originals = repeats.within()
        units[kept] = with_copies_together(units[kept], copies, originals, repeats.distinct)
        if self._source.split == "random":
            splits[kept] = with_copies_together(splits[kept], copies, originals, repeats.distinct)
        rows = np.flatnonzero(kept)
        if self._source.split == "column":  # validation may have been drawn from the training part
            alike = whole["order"][rows[copies]] == whole["order"][rows[originals]]
            splits[rows[copies[alike]]] = splits[rows[originals[alike]]]
        self._noted[COPIES] += int((splits[rows[copies]] == splits[rows[originals]]).sum())
        return np.asarray(rows[copies])

    def _check_overlap(self, repeats: RepeatedRows, splits: np.ndarray) -> None:
        overlaps, column = [], self._source.split_column
        for earlier, later in combinations(range(len(SPLITS)), 2):
            if not (rows := int((splits == later).sum())):
                continue
            count = repeats.across(splits == later, splits == earlier)
            files = (
                f"the {SPLITS[earlier] if earlier else 'training'} {'part' if column else 'files'}"
            )
            self._noted[f"for {SPLITS[later]} that are also in {files}"] += count
            if count > _HARMLESS_OVERLAP * rows:
                overlaps.append(f"{count:,} of {rows:,} {SPLITS[later]} rows are also in {files}")
        if overlaps:
            raise InputError(
                f"The {f'parts of {column}' if column else 'files'} overlap: "
                f"{', and '.join(overlaps)}. That is far more than chance, and "
                "would flatter the scores. Keep each row in one split, or set "
                "data.allow_copies=true if these are separate events."
            )

    def _left_out(self) -> str:
        return "".join(f" {n:,} rows {why} were left out." for why, n in self._dropped.items() if n)

    def _domains(self, counts: np.ndarray) -> tuple[list[str], list[str], np.ndarray]:
        """The domains' names, the merged values, and the domain of each of `_values`."""
        source, mapping, fixed = self._source, self._mapping, self._source.fixed_domains
        sizes = {v: int(counts[n]) for v, n in self._values.items() if counts[n] or v in fixed}
        rare = sorted(value for value, size in sizes.items() if size < source.rare_rows)
        first = fixed or list(mapping.groups if mapping else ())
        if mapping and (empty := [name for name in first if name not in sizes]):
            log.warning("No row is in these data.groups: %s.", ", ".join(empty))
        common = sizes.keys() - rare
        names = [v for v in first if v in common] + sorted(common - {*first}, key=in_natural_order)
        merged = rare if source.rare == "merge" else []
        if merged and MERGED not in names:
            names.append(MERGED)
        if not merged:
            self._dropped["of rare domains"] += sum(sizes[value] for value in rare)
        if not 2 <= len(names) <= MAX_DOMAINS:
            raise _wrong_number_of_domains(f"{len(names)} ({', '.join(names[:3])})")
        folded = Counter(name.casefold() for name in names)
        if mapping and (alike := [name for name in names if folded[name.casefold()] > 1]):
            raise InputError(
                f"The domains {alike} differ only in case. Put them in one of data.groups, or "
                "give them distinct names there."
            )
        numbers = {name: n for n, name in enumerate(names)}
        numbers |= dict.fromkeys(merged, numbers.get(MERGED, LEFT_OUT))
        return names, merged, np.array([numbers.get(v, LEFT_OUT) for v in self._values], np.int16)

    def _give_each_a_training_row(
        self, names: list[str], domains: np.ndarray, splits: np.ndarray, times: np.ndarray | None
    ) -> None:
        """Batches need a row of every domain. Training gives such a lone one no weight."""
        for domain in np.flatnonzero(np.bincount(domains[splits == 0], minlength=len(names)) == 0):
            own = np.flatnonzero(domains == domain)
            if not len(own):
                raise InputError(
                    f"Domain {names[domain]!r} has no training rows.{self._left_out()}"
                )
            splits[own[0 if times is None else times[own].argmin()]] = 0
            self._noted[MOVED] += 1


def _where(rows: RowArrays, keep: np.ndarray) -> RowArrays:
    return rows if keep.all() else {name: array[keep] for name, array in rows.items()}


def _as_float32(values: np.ndarray) -> np.ndarray:
    most = np.finfo(np.float32).max
    return np.asarray(values.astype(float).clip(-most, most), np.float32)


def _wrong_number_of_domains(found: str) -> InputError:
    return InputError(
        f"The data needs 2 to {MAX_DOMAINS} domains, and has {found}. For your own files, "
        "see data.domain, data.groups and data.rare_rows."
    )
