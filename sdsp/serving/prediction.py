"""Scoring a DataFrame or files of any length, a chunk at a time."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdsp.columns.chunk import PATH_NAMES, Chunk
from sdsp.columns.parsing import table_of
from sdsp.data.encoder import UNKNOWN_DOMAIN, ScoringCounts, quoted
from sdsp.data.files.aligning import MisfitError, common_schema, ordered_as, widened_to
from sdsp.data.files.format import FileFormat
from sdsp.data.files.listing import format_of, list_files
from sdsp.data.files.reading import Reader
from sdsp.data.files.writing import write_tables
from sdsp.errors import InputError
from sdsp.features.feature import UNSEEN
from sdsp.serving.model import Model
from sdsp.serving.new_events import EventCounts

SCORE = "score"
_ROWS_TO_WARN, _ROWS_TO_REFUSE = 20, 100

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    path: Path | None
    rows: int
    dropped: dict[str, int]  # only rows that are no data: blank ones, headers and totals
    noted: dict[str, int]  # rows with an unknown domain or value, or no match in a side table
    unknown_domains: list[str]  # the first few
    has_fallback: bool  # to score their rows with; a ranking model has none
    plan: str | None  # whose model scored them; None for a model folder
    in_memory: pd.DataFrame | None = None
    events: EventCounts | None = None  # if any were given

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The input's rows with their `score`. For a file, this reads all of the output."""
        if self.in_memory is not None:
            return self.in_memory
        separator = "\t" if format_of(str(self.path)) == "tsv" else ","
        form = FileFormat(separator=separator, quote_mark='"', escape="quote")
        chunks = Reader(list_files(str(self.path))[0], form).chunks(Counter())
        return (
            pa.concat_tables(chunk.table for chunk in chunks)
            .to_pandas()
            .replace({SCORE: {"": None}})
            .astype({SCORE: float})
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "scores": str(self.path),
            "rows": self.rows,
            "dropped": self.dropped,
            "noted": self.noted,
            "unknown_domains": self.unknown_domains,
            "plan": self.plan,
            **({"events": self.events._asdict()} if self.events else {}),
        }


class BatchScorer:
    def __init__(self, model: Model, top: int | None) -> None:
        self._model, self._top = model, top
        self.rows, self.dropped, self.noted = 0, Counter[str](), ScoringCounts()

    def score_frame(self, frame: pd.DataFrame, path: Path | None) -> pd.DataFrame:
        whole = Chunk(table_of(frame))
        rows, added = self._added(whole)
        self._check_domains()
        table = _joined(whole.table, rows, added, whole.origin)
        if path:
            write_tables(path, iter([table]))
        columns = {name: added[name].to_numpy() for name in added.column_names}
        return (frame if rows is None else frame.take(rows)).assign(**columns)

    def score_files(self, readers: list[Reader], path: Path) -> None:
        def chunks() -> Iterator[Chunk]:
            self.rows, self.dropped, self.noted = 0, Counter(), ScoringCounts()
            for reader in readers:
                yield from reader.chunks(self.dropped)

        if not any(reader.form for reader in readers):
            raise InputError("Every file to score is empty.")
        try:
            write_tables(path, self._scored(chunks(), format_of(path.name) == "parquet"))
        except MisfitError:  # rare, so the input is not surveyed beforehand
            schema = common_schema(map(self._passed_on, chunks()))
            write_tables(path, self._scored(chunks(), False, schema))

    def _added(self, chunk: Chunk) -> tuple[np.ndarray | None, pa.Table]:
        """The new columns, and for top items the row that each of their rows is for."""
        self.rows += len(chunk)
        if self._top is not None:
            return self._model.best_items(chunk, self._top, self.noted)
        scores = self._model.score_rows(chunk, self.noted)
        return None, pa.table({SCORE: pa.array(scores, from_pandas=True)})

    def warn_of_unseen_columns(self) -> None:
        for name, known in self._model.encoder.schema.vocabularies.items():
            if known and self.noted[UNSEEN + name] == self.rows >= _ROWS_TO_WARN:
                log.warning(
                    "The model knows no row's %s. It knows values such as %r.", name, known[-1]
                )

    def _check_domains(self) -> None:
        unknown = self.noted[UNKNOWN_DOMAIN]
        if self.rows >= _ROWS_TO_REFUSE and unknown > self.rows / 2:
            raise InputError(
                f"{unknown:,} of {self.rows:,} rows are {UNKNOWN_DOMAIN}, such as "
                f"{quoted(self.noted.unknown_domains)}. It knows {quoted(self._model.domains[:40])}"
                ". Check the column and its spelling, or train a model on these domains."
            )

    def _scored(
        self, chunks: Iterator[Chunk], same_types: bool, common: pa.Schema | None = None
    ) -> Iterator[pa.Table]:
        first = None
        for chunk in chunks:
            rows, added = self._added(chunk)
            table = self._passed_on(chunk)
            first = first or table.schema
            table = widened_to(common, table) if common else ordered_as(first, table, same_types)
            yield _joined(table, rows, added, chunk.origin)
        self._check_domains()  # while the output is still a draft

    def _passed_on(self, chunk: Chunk) -> pa.Table:
        table = chunk.table
        for key, value in chunk.from_path.items():  # or the output would not say
            is_wanted = key not in PATH_NAMES or key in self._model.encoder.columns
            if is_wanted and not chunk.has_own(key):
                table = table.append_column(key, pa.repeat(value, len(table)))
        return table


def _joined(table: pa.Table, rows: np.ndarray | None, added: pa.Table, origin: str) -> pa.Table:
    table = table if rows is None else table.take(rows)
    for name in added.column_names:
        if name in table.column_names:
            raise InputError(f"{origin} has a column {name} already. Rename it.")
        table = table.append_column(name, added[name])
    return table
