"""Each row's domain and split, which take the whole log to decide."""

import logging
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.data import cells
from sdsp.data.column_mapping import MERGED
from sdsp.data.copies import Repeats, Situations
from sdsp.data.dataset import SPLITS
from sdsp.data.interactions import domains_met, first_positives, unseen_items, within_user_split
from sdsp.data.limits import MAX_DOMAIN_VALUES, MAX_DOMAINS, MAX_ROWS
from sdsp.data.listing import in_natural_order
from sdsp.data.reading import BLANK
from sdsp.data.source import Labelled, Layout
from sdsp.data.splits import random_split, time_split, user_split, with_copies_together
from sdsp.errors import InputError

LEFT_OUT = -1
COPIES = "that copy an earlier row in every column, each in the same split as that row"
_HARMLESS_OVERLAP = 0.005  # of a split's rows; published splits have a few

log = logging.getLogger(__name__)


class Assignment(NamedTuple):
    names: list[str]
    merged: list[str]
    domains: np.ndarray  # for each row; LEFT_OUT where its domain was dropped
    splits: np.ndarray
    labels: np.ndarray
    users: np.ndarray | None
    ratings: np.ndarray | None
    weights: np.ndarray | None
    copies: np.ndarray  # the rows that copy an earlier one


class Assigner:
    """Holds a few bytes for each row."""

    def __init__(
        self,
        layout: Layout,
        seed: int,
        dropped: Counter[str],
        noted: Counter[str],
        scratch: Path | None = None,
    ) -> None:
        self._layout, self._seed, self._dropped, self._noted = layout, seed, dropped, noted
        self._values = {name: number for number, name in enumerate(layout.domains)}
        self._parts: dict[str, list[np.ndarray]] = {}
        self._rows, self._scratch = 0, scratch
        self._situations: Situations | None = None

    def add(self, rows: Labelled) -> None:
        numbers = [
            self._values.setdefault(v, len(self._values)) for v in cells.strings(rows.domains)
        ]
        most = MAX_DOMAIN_VALUES if self._layout.rare_rows else MAX_DOMAINS + 1  # with a gap
        if len(self._values) > most:
            raise _wrong_number_of_domains(f"over {most - 1:,}")
        if (rows_so_far := self._rows + len(rows.labels)) > MAX_ROWS:
            raise InputError(f"The data has over {MAX_ROWS:,} rows. Set data.sample to keep fewer.")
        self._rows = rows_so_far
        values = cells.each_row(rows.domains, np.array(numbers, np.int32))
        own = {
            "values": values,
            "labels": rows.labels.astype(np.int8),
            "users": rows.users,
            "items": rows.items,
            "order": rows.order,
            "ratings": None if rows.ratings is None else _as_float32(rows.ratings),
            "weights": rows.weights,
        }
        if rows.hashes:
            self._situations = self._situations or Situations(self._scratch)
            self._situations.add(rows.hashes)
        for name, part in own.items():
            if part is not None:
                self._parts.setdefault(name, []).append(part)

    def finish(self) -> Assignment:
        if not self._rows:
            raise InputError(f"The data has no usable rows.{self._left_out()}")
        joined = self._rows + self._dropped.total() - self._dropped[BLANK]
        for side in self._layout.recipe.joins if self._layout.recipe else ():
            if self._noted[side.unmatched] >= joined:
                raise InputError(
                    f"No row's {side.key} is in its side table, which has {side.keys[:3]}. Keys "
                    "are compared as text, so 007 is not 7."
                )
        whole = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        names, merged, numbers = self._domains(
            np.bincount(whole["values"], minlength=len(self._values))
        )
        domains = numbers[whole.pop("values")]
        if self._layout.pair:
            whole["domains"] = pd.util.hash_array(np.array(names, object))[domains]
            self._keep_interactions(whole, domains, len(names))
        kept = domains != LEFT_OUT
        splits = np.full(self._rows, LEFT_OUT, np.int8)
        splits[kept] = self._split(
            {name: part if kept.all() else part[kept] for name, part in whole.items()}
        )
        copies = self._settle_copies(kept, whole["labels"], domains, splits)
        self._give_each_a_training_row(names, domains, splits, whole.get("order"))
        sizes = np.bincount(splits[kept], minlength=len(SPLITS))
        if not sizes.all():
            raise InputError(
                f"The {self._layout.split} split leaves no {SPLITS[sizes.argmin()]} rows. The data "
                "is too small, or needs another data.split."
            )
        if not self._layout.pair and len(np.unique(whole["labels"][splits == 0])) < 2:
            raise InputError(
                "Every training row has the same label, so there is nothing to learn."
                + self._left_out()
            )
        more = whole["labels"], whole.get("users"), whole.get("ratings"), whole.get("weights")
        return Assignment(names, merged, domains, splits, *more, copies)

    def _settle_copies(
        self, kept: np.ndarray, labels: np.ndarray, domains: np.ndarray, splits: np.ndarray
    ) -> np.ndarray:
        """Copies share their time and their user, so a split by either never parts them."""
        repeats = self._situations and self._situations.repeats(kept, labels[kept], domains[kept])
        if not repeats:
            return np.empty(0, int)
        if self._layout.split == "files":
            self._check_overlap(repeats, splits[kept])
        copies, originals = repeats.within()
        if self._layout.split == "random":
            splits[kept] = with_copies_together(splits[kept], copies, originals, repeats.distinct)
        rows = np.flatnonzero(kept)
        self._noted[COPIES] += int((splits[rows[copies]] == splits[rows[originals]]).sum())
        return np.asarray(rows[copies])

    def _check_overlap(self, repeats: Repeats, splits: np.ndarray) -> None:
        overlaps = []
        for earlier, later in combinations(range(len(SPLITS)), 2):
            if not (rows := int((splits == later).sum())):
                continue
            count = repeats.across(splits == later, splits == earlier)
            files = f"the {SPLITS[earlier] if earlier else 'training'} files"
            self._noted[f"for {SPLITS[later]} that are also in {files}"] += count
            if count > _HARMLESS_OVERLAP * rows:
                overlaps.append(f"{count:,} of {rows:,} {SPLITS[later]} rows are also in {files}")
        if overlaps:
            raise InputError(
                f"The files overlap: {', and '.join(overlaps)}. That is far more than chance, and "
                "would flatter the scores. Keep each row in one split, or set "
                "data.allow_copies=true if these are separate events."
            )

    def _keep_interactions(
        self, whole: dict[str, np.ndarray], domains: np.ndarray, count: int
    ) -> None:
        rows = np.flatnonzero(domains != LEFT_OUT)
        first = first_positives({name: part[rows] for name, part in whole.items()}, self._dropped)
        domains[rows[~first]], rows = LEFT_OUT, rows[first]
        if self._layout.common_users:
            everywhere = domains_met(whole["users"][rows], domains[rows]) == count
            self._dropped["of users who are not in every domain"] += int((~everywhere).sum())
            domains[rows[~everywhere]] = LEFT_OUT
        if (domains == LEFT_OUT).all():
            raise InputError(f"The data has no usable rows.{self._left_out()}")

    def _left_out(self) -> str:
        return "".join(f" {n:,} rows {why} were left out." for why, n in self._dropped.items() if n)

    def _domains(self, counts: np.ndarray) -> tuple[list[str], list[str], np.ndarray]:
        layout = self._layout
        sizes = {
            v: int(counts[n]) for v, n in self._values.items() if counts[n] or v in layout.domains
        }
        rare = sorted(value for value, size in sizes.items() if size < layout.rare_rows)
        first = layout.domains or list(layout.recipe.groups if layout.recipe else ())
        if layout.recipe and (empty := [name for name in first if name not in sizes]):
            log.warning("No row is in these data.groups: %s.", ", ".join(empty))
        common = sizes.keys() - rare
        names = [v for v in first if v in common] + sorted(common - {*first}, key=in_natural_order)
        merged = rare if layout.rare == "merge" else []
        if merged and MERGED not in names:
            names.append(MERGED)
        if not merged:
            self._dropped["of rare domains"] += sum(sizes[value] for value in rare)
        if not 2 <= len(names) <= MAX_DOMAINS:
            raise _wrong_number_of_domains(f"{len(names)} ({', '.join(names[:3])})")
        folded = Counter(name.casefold() for name in names)
        if layout.recipe and (alike := [name for name in names if folded[name.casefold()] > 1]):
            raise InputError(
                f"The domains {alike} differ only in case. Put them in one of data.groups, or "
                "give them distinct names there."
            )
        numbers = {name: n for n, name in enumerate(names)}
        numbers |= dict.fromkeys(merged, numbers.get(MERGED, LEFT_OUT))
        return names, merged, np.array([numbers.get(v, LEFT_OUT) for v in self._values], np.int16)

    def _split(self, kept: dict[str, np.ndarray]) -> np.ndarray:
        if self._layout.pair:
            given = self._layout.split == "files"
            splits = kept["order"] if given else within_user_split(kept, self._seed)
            unranked = (unseen_items(kept["users"], kept["items"], kept["domains"]) == 0) & (
                splits > 0
            )
            self._noted["in training, since their user has met the whole domain"] += int(
                unranked.sum()
            )
            return np.where(unranked, 0, splits)
        match self._layout.split:
            case "time":
                return time_split(kept["order"])
            case "user":
                return user_split(kept["users"], self._seed)
            case "files":
                return kept["order"]
        return random_split(len(kept["labels"]), self._seed)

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
            self._noted["moved to training, as the first of a domain that had none there"] += 1


def _as_float32(values: np.ndarray) -> np.ndarray:
    most = np.finfo(np.float32).max
    return np.asarray(values.astype(float).clip(-most, most), np.float32)


def _wrong_number_of_domains(found: str) -> InputError:
    return InputError(
        f"The data needs 2 to {MAX_DOMAINS} domains, and has {found}. For your own files, "
        "see data.domain, data.groups and data.rare_rows."
    )
