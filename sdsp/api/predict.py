"""`predict`: a saved model's score for each row of a file."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from sdsp.api.reading import open_model
from sdsp.config import Settings
from sdsp.data.cells import table_of
from sdsp.data.chunk import Chunk, key_of
from sdsp.data.encoder import UNSEEN
from sdsp.data.listing import DataFile, format_of, list_files
from sdsp.data.reading import FileFormat, read_chunks
from sdsp.data.writing import check_output, write_tables
from sdsp.errors import InputError
from sdsp.files import is_url
from sdsp.spec.keys import all_keys
from sdsp.spec.loading import Overrides, as_mapping
from sdsp.training.runtime import torch_runtime
from sdsp.training.saved import NOT_RANKING, Model
from sdsp.training.saved_ranker import RankingModel

SCORE = "score"
_ROWS_TO_WARN = 20
_AS_IN_TRAINING = (
    "data.separator",
    "data.decimal",
    "data.thousands",
    "data.encoding",
    "data.quotes",
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    path: Path | None
    rows: int
    dropped: dict[str, int]  # only ever blank rows
    noted: dict[str, int]  # rows with an unseen value, or with no match in a side table
    in_memory: pd.DataFrame | None = None

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The input's rows with their `score`. For a file, this reads all of the output."""
        if self.in_memory is not None:
            return self.in_memory
        chunks = read_chunks(list_files(str(self.path))[0], FileFormat(), Counter())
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
        }


def predict(
    folder: str | Path,
    data: str | Path | pd.DataFrame,
    overrides: Overrides = (),
    *,
    out: str | Path | None = None,
    plan: str | None = None,
    plugin: str | Path | None = None,
    top: int | None = None,
) -> Prediction:
    """Write the rows of `data`, in order, each with its score.

    Args:
        folder: of a training, a sweep or an oracle, or a model folder.
        data: a file, a glob, a folder or a URL, of any length; or a DataFrame.
        overrides: how to read it, such as data.separator; by default as in training.
        out: a .csv, .tsv or .parquet file. Only a DataFrame can go without one.
        plan: which of the folder's plans.
        top: for a ranking model and rows of a user and a domain. Each row is written so many
            times, with the best items that the user has not met.
    """
    is_frame = isinstance(data, pd.DataFrame)
    if (out is None and not is_frame) or (out and is_url(out)):
        raise InputError("To score a file, give out: a path on this machine for the scores.")
    path = Path(out).expanduser().absolute() if out else None
    files = [] if is_frame else list_files(str(data))
    if path:
        check_output(path)
        if path.exists() and any(Path(f.path).exists() and path.samefile(f.path) for f in files):
            raise InputError(f"{out} is among the files to score. Choose another --out.")
    model, trained_with = open_model(folder, plan, plugin)
    scorer, dropped, in_memory = _Scorer(model, top), Counter[str](), None
    with torch_runtime(1, torch.device("cpu")):  # more threads would mostly wait for the reader
        if isinstance(data, pd.DataFrame):
            whole = Chunk(table_of(data))
            rows, added = scorer.added(whole)
            columns = {name: added[name].to_numpy() for name in added.column_names}
            in_memory = (data if rows is None else data.take(rows)).assign(**columns)
            tables = iter([_joined(whole.table, rows, added, whole.origin)])
        else:
            changes = as_mapping(overrides)
            forms = [(file, _format(file, trained_with, changes)) for file in files]
            tables = scorer.scored(
                c for file, form in forms for c in read_chunks(file, form, dropped)
            )
        if path:
            write_tables(path, tables)
    scorer.warn_of_unseen_columns()
    return Prediction(path, scorer.rows, dict(+dropped), dict(+scorer.noted), in_memory)


class _Scorer:
    def __init__(self, model: Model, top: int | None) -> None:
        if top is not None and not isinstance(model, RankingModel):
            raise InputError(NOT_RANKING)
        self._model, self._top, self.rows, self.noted = model, top, 0, Counter[str]()

    def added(self, chunk: Chunk) -> tuple[np.ndarray | None, pa.Table]:
        """The new columns, and for top items the row that each of their rows is for."""
        self.rows += len(chunk)
        if self._top is not None and isinstance(self._model, RankingModel):
            return self._model.best_items(chunk, self._top, self.noted)
        scores = self._model.score_rows(chunk, self.noted)
        return None, pa.table({SCORE: pa.array(scores, from_pandas=True)})

    def warn_of_unseen_columns(self) -> None:
        for name, known in self._model.encoder.vocabularies.items():
            if known and self.noted[UNSEEN + name] == self.rows >= _ROWS_TO_WARN:
                log.warning("No row has a %s that the model knows, such as %r.", name, known[-1])

    def scored(self, chunks: Iterator[Chunk]) -> Iterator[pa.Table]:
        first: list[str] = []
        for chunk in chunks:
            rows, added = self.added(chunk)
            table = chunk.table
            for key, value in chunk.from_path.items():  # or the output would not say
                is_wanted = key not in ("file", "folder") or key in self._model.encoder.columns
                if is_wanted and not chunk.has_own(key):
                    table = table.append_column(key, pa.repeat(value, len(table)))
            first = first or table.column_names
            yield _joined(_ordered_as(first, table, chunk.origin), rows, added, chunk.origin)


def _joined(table: pa.Table, rows: np.ndarray | None, added: pa.Table, origin: str) -> pa.Table:
    table = table if rows is None else table.take(rows)
    for name in added.column_names:
        if name in table.column_names:
            raise InputError(f"{origin} has a column {name} already. Rename it.")
        table = table.append_column(name, added[name])
    return table


def _ordered_as(names: list[str], table: pa.Table, origin: str) -> pa.Table:
    if table.column_names == names:
        return table
    own = {key_of(name): name for name in table.column_names}
    if sorted(map(key_of, table.column_names)) != sorted(map(key_of, names)):
        raise InputError(f"{origin} has other columns than the rows before it. Score it apart.")
    return table.select([own[key_of(name)] for name in names]).rename_columns(names)


def _format(file: DataFile, trained_with: Settings, changes: Settings) -> FileFormat:
    allowed = [f"data.{own.name}" for own in fields(FileFormat)]
    if wrong := [key for key in changes if key not in allowed]:
        raise InputError(f"{wrong[0]} is fixed by the model. predict takes {', '.join(allowed)}.")
    settings = {key: trained_with[key] for key in _AS_IN_TRAINING if key in trained_with}
    settings = settings if format_of(file.path) == "csv" else {}
    settings |= {key: all_keys()[key].check(value) for key, value in changes.items()}
    return FileFormat(**{key.removeprefix("data."): value for key, value in settings.items()})
