"""`predict`: a saved model's score for each row of a file."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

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
from sdsp.training.saved import Model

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
        return pa.concat_tables(chunk.table for chunk in chunks).to_pandas().astype({SCORE: float})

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
) -> Prediction:
    """Write the rows of `data`, in order, with each one's probability of a positive label.

    Args:
        folder: of a training, a sweep or an oracle, or a model folder.
        data: a file, a glob, a folder or a URL, of any length; or a DataFrame.
        overrides: how to read it, such as data.separator; by default as in training.
        out: a .csv, .tsv or .parquet file. Only a DataFrame can go without one.
        plan: which of the folder's plans.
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
    scorer, dropped, in_memory = _Scorer(model), Counter[str](), None
    with torch_runtime(1, torch.device("cpu")):  # more threads would mostly wait for the reader
        if isinstance(data, pd.DataFrame):
            (table,) = scorer.scored(iter([Chunk(table_of(data))]))
            in_memory, tables = data.assign(**{SCORE: table[SCORE].to_numpy()}), iter([table])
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
    def __init__(self, model: Model) -> None:
        self._model, self.rows, self.noted = model, 0, Counter[str]()

    def warn_of_unseen_columns(self) -> None:
        for name, known in self._model.encoder.vocabularies.items():
            if known and self.noted[UNSEEN + name] == self.rows >= _ROWS_TO_WARN:
                log.warning("No row has a %s that the model knows, such as %r.", name, known[-1])

    def scored(self, chunks: Iterator[Chunk]) -> Iterator[pa.Table]:
        first: list[str] = []
        for chunk in chunks:
            scores = self._model.probabilities(chunk, self.noted)
            table = chunk.table
            for key, value in chunk.from_path.items():  # or the output would not say
                is_wanted = key not in ("file", "folder") or key in self._model.encoder.columns
                if is_wanted and not chunk.has_own(key):
                    table = table.append_column(key, pa.repeat(value, len(table)))
            if SCORE in table.column_names:
                raise InputError(f"{chunk.origin} has a column {SCORE} already. Rename it.")
            first = first or table.column_names
            self.rows += len(table)
            yield _ordered_as(first, table, chunk.origin).append_column(SCORE, pa.array(scores))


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
