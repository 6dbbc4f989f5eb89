"""`load` and `read`: a saved model, and raw rows to score with it."""

from pathlib import Path

import pandas as pd

from sdsp.analysis.result import Result
from sdsp.data.loading import read_rows, source_of
from sdsp.spec.loading import Overrides, SpecSource, load_spec
from sdsp.sweep.ledger import Ledger
from sdsp.training.results import MODEL_FILE
from sdsp.training.saved import Model


def load(folder: str | Path, *, plan: str | None = None) -> Model:
    """The winner of a sweep or train folder, or the model in a model folder."""
    ledger = Ledger(folder)
    if (ledger.folder / MODEL_FILE).exists():
        return Model(ledger.folder)
    with_weights = ledger.plan(plan, kinds=("search", "train"))
    return Model(Result.read(ledger, with_weights.name).model_folder)


def read(spec: SpecSource, overrides: Overrides = ()) -> pd.DataFrame:
    """The spec's data before encoding: its features, `domain`, `label` and `split`."""
    return read_rows(source_of(load_spec(spec, overrides).settings()))
