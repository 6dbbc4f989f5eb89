"""Click data: every row is an example, encoded a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.columns import times
from sdsp.data.column_store import ColumnStore
from sdsp.data.dataset import SPLITS, Split, SplitEvents
from sdsp.data.events import keys_of, seconds_of
from sdsp.data.preparation import Preparation, RowArrays
from sdsp.data.splits.assigner import COPIES, AssignedRows
from sdsp.data.splits.by_column import column_split, how_validation_is_cut, latest_or_random
from sdsp.data.splits.by_time import shown, time_split
from sdsp.data.splits.methods import random_split, user_split
from sdsp.data.splits.units import by_user
from sdsp.features.feature import Feature, FitContext, Values
from sdsp.features.schema import Schema


class ClickPreparation(Preparation):
    def split(self, rows: RowArrays, names: list[str], noted: Counter[str]) -> np.ndarray:
        source = self.source
        match source.split:
            case "time":
                moments = rows["order"]
                if times.date_of(moments.max()):
                    noted[f"with a zero for {source.time}, which train"] += int(
                        (moments <= 0).sum()
                    )
                return time_split(moments, source.fractions, source.cut_offs, source.split_seed)
            case "user":
                return user_split(rows["users"], source.split_seed, source.fractions)
            case "files":
                return rows["order"]
            case "column":
                cut = partial(latest_or_random, times=rows.get("times"), seed=source.split_seed)
                return column_split(rows["order"], str(source.split_column), cut)
        return random_split(len(rows["labels"]), source.split_seed, source.fractions)

    def describe_split(self, rows: RowArrays, splits: np.ndarray) -> str:
        source = self.source
        shares = ":".join(f"{100 * share:.0f}" for share in np.bincount(splits) / len(splits))
        how = {"user": f"by {source.user}", "files": "by their files"}.get(
            source.split, "at random"
        )
        if source.split == "column":
            cut = how_validation_is_cut(rows["order"], source.time, rows.get("times"))
            how = f"as the column {source.split_column} says"
            return f"The rows are split {shares} {how}, since {source.why_split}.{cut}"
        if source.split != "time":
            return f"The rows are split {shares} {how}, since {source.why_split}."
        first, second = (shown(rows["order"][splits >= n].min(initial=np.inf)) for n in (1, 2))
        cuts = f"Validation is from {first}, and test from {second}."
        cuts = cuts if first != second else f"Validation and test share the rows of {first}."
        how = f"by the column {source.time}"
        return f"The rows are split {shares} {how}, since {source.why_split}. {cuts}"

    def write(
        self, folder: Path, rows: AssignedRows, columns: ColumnStore, noted: Counter[str]
    ) -> Schema:
        def training_values(feature: Feature) -> Iterator[Values]:
            for array, span in columns.chunks(feature.name):
                yield Values(array, rows.domains[span]).where(rows.splits[span] == 0)

        size = int((rows.splits == 0).sum())
        context = FitContext(size, len(rows.names), self.source.min_count, noted)
        schema = Schema.fit(self.features, training_values, context)
        users = None if rows.users is None else by_user(rows.users)
        writers = [_SplitWriter(folder, split, rows, users, schema.widths) for split in SPLITS]
        for chunk, span in enumerate(columns.spans):
            ids, numbers = schema.encode(
                lambda own: Values(columns.read(own.name, chunk), rows.domains[span]),  # noqa: B023
                span.stop - span.start,
            )
            for writer in writers:
                writer.append(span, ids, numbers, rows.labels[span].astype(np.float32))
        if rows.times is None:
            return schema
        history = self.source.history_settings(rows.times, rows.is_in_order)
        if history:
            chunks = range(len(columns.spans))
            keys = [keys_of([columns.read(name, at) for name in history.ids]) for at in chunks]
            outcomes = rows.labels.astype(np.float32) if rows.ratings is None else rows.ratings
            seconds = seconds_of(rows.times, history.clock)
            events = SplitEvents(seconds, np.concatenate(keys), outcomes)
            for writer in writers:
                writer.save(events._asdict())
        return Schema(schema.features, history)

    def caveats(self, splits: dict[str, Split], names: list[str], noted: Counter[str]) -> list[str]:
        return [f"The data has {noted[COPIES]:,} rows {COPIES}."] if noted[COPIES] else []


class _SplitWriter:
    """It writes with plain calls and not through a memory map, where a full disk is a crash."""

    def __init__(
        self,
        folder: Path,
        split: str,
        rows: AssignedRows,
        users: np.ndarray | None,
        widths: tuple[int, int],
    ) -> None:
        self._rows, self._number, self._stem = rows, SPLITS.index(split), folder / split
        own = rows.splits == self._number
        counts = np.bincount(rows.domains[own], minlength=len(rows.names))
        np.save(folder / f"{split}.counts.npy", counts)
        self.save({"weights": rows.weights, "users": None if split == "train" else rows.users})
        if split != "test":
            self.save({"ratings": rows.ratings, "units": rows.units, "common_users": users})
        size, self._files = int(counts.sum()), []
        self._next = np.cumsum(counts) - counts  # where each domain's next row goes
        for part, kind, shape in (
            ("ids", np.int32, (size, widths[0])),
            ("numbers", np.float32, (size, widths[1])),
            ("labels", np.float32, (size,)),
        ):
            with (path := folder / f"{split}.{part}.npy").open("wb") as file:
                header = {"descr": np.dtype(kind).str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                self._files.append((path, file.tell()))

    def save(self, parts: Mapping[str, np.ndarray | None]) -> None:
        """Takes this split's rows from columns of the whole log."""
        own = np.flatnonzero(self._rows.splits == self._number)
        own = own[np.argsort(self._rows.domains[own], kind="stable")]
        for part, values in parts.items():
            if values is not None:
                values = values[own]
                values = pd.factorize(values)[0].astype(np.int32) if part == "users" else values
                np.save(f"{self._stem}.{part}.npy", values)

    def append(self, span: slice, *arrays: np.ndarray) -> None:
        """Takes this split's rows from the ids, numbers and labels of one chunk."""
        own = np.flatnonzero(self._rows.splits[span] == self._number)
        domains = self._rows.domains[span][own]
        own = own[np.argsort(domains, kind="stable")]
        sizes = np.bincount(domains, minlength=len(self._next))
        for (path, start), array in zip(self._files, arrays, strict=True):
            blocks = np.split(array[own], np.cumsum(sizes[:-1]))
            with path.open("r+b") as file:
                for row, block in zip(self._next, blocks, strict=True):
                    file.seek(start + int(row) * array[:1].nbytes)
                    file.write(block.tobytes())
        self._next += sizes
