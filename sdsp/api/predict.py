"""`predict`: a saved model's score for each row of a file."""

from pathlib import Path

import pandas as pd
import torch

from sdsp.api.load import FORMAT_KEYS, Rows, file_format, open_model, readers_for, with_events
from sdsp.config import Settings
from sdsp.data.files.listing import list_files
from sdsp.data.files.writing import check_output
from sdsp.errors import InputError
from sdsp.files import is_url
from sdsp.serving.prediction import BatchScorer, Prediction
from sdsp.spec.keys import all_keys
from sdsp.spec.loading import Overrides, as_mapping
from sdsp.training.runtime import torch_runtime

_TIME_FORMAT = "data.time_format"
_KEYS = [*FORMAT_KEYS, _TIME_FORMAT]


def predict(
    folder: str | Path,
    data: str | Path | pd.DataFrame,
    overrides: Overrides = (),
    *,
    out: str | Path | None = None,
    plan: str | None = None,
    plugin: str | Path | None = None,
    top: int | None = None,
    events: Rows | None = None,
) -> Prediction:
    """Write the rows of `data`, in order, each with its score.

    Args:
        folder: of a training, a sweep or an oracle, or a model folder.
        data: a file, a glob, a folder or a URL, of any length; or a DataFrame.
        overrides: how to read it, such as data.separator; by default, as found from the file.
        out: a .csv, .tsv or .parquet file. Only a DataFrame can go without one.
        plan: which of the folder's plans; by default as in `load`.
        top: for a ranking model and rows of a user and a domain. Each row is written so many
            times, with the best items that the user has not met.
        events: labelled rows that came after the model's log, in any form that `data` can have.
            A row's history then has those that are earlier than it by data.refresh.
    """
    is_frame = isinstance(data, pd.DataFrame)
    if (out is None and not is_frame) or (out and is_url(out)):
        raise InputError("To score a file, give out: a path on this machine for the scores.")
    path = Path(out).expanduser().absolute() if out else None
    files = [] if is_frame else list_files(str(data))
    if path:
        check_output(path)
        read = files + (list_files(str(events)) if isinstance(events, str | Path) else [])
        if path.exists() and any(Path(f.path).exists() and path.samefile(f.path) for f in read):
            raise InputError(
                f"{out} is among the files to score or the events. Choose another --out."
            )
    model, trained_with = open_model(folder, plan, plugin)
    changes = _checked(as_mapping(overrides))
    given, form = file_format(changes), changes.get(_TIME_FORMAT)
    model = model.reading_times(form) if form else model
    model = with_events(model, events, given, trained_with)
    scorer, in_memory = BatchScorer(model, top), None
    with torch_runtime(1, torch.device("cpu")):  # more threads would mostly wait for the reader
        if isinstance(data, pd.DataFrame):
            in_memory = scorer.score_frame(data, path)
        elif path:
            scorer.score_files(readers_for(model, files, given, trained_with), path)
    scorer.warn_of_unseen_columns()
    counts = dict(+scorer.dropped), dict(+scorer.noted), list(scorer.noted.unknown_domains)
    return Prediction(
        path, scorer.rows, *counts, model.has_fallback, model.plan, in_memory, model.events
    )


def _checked(changes: Settings) -> Settings:
    if wrong := [key for key in changes if key not in _KEYS]:
        allowed = ", ".join(_KEYS)
        raise InputError(f"{wrong[0]} is fixed by the model. predict takes {allowed}.")
    return {key: all_keys()[key].check(value) for key, value in changes.items()}
