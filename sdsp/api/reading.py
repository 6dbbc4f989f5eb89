"""`load` and `read`: a saved model, and raw rows to score with it."""

from pathlib import Path

import pandas as pd

from sdsp.config import Settings
from sdsp.data.loading import read_rows, source_of
from sdsp.errors import InputError, SdspError
from sdsp.plugins import load_plugin
from sdsp.spec.loading import Overrides, SpecSource, load_spec
from sdsp.sweep.kept import with_weights
from sdsp.sweep.ledger import Ledger
from sdsp.sweep.records import PlanKind
from sdsp.training.results import MODEL_FILE
from sdsp.training.saved import Model
from sdsp.training.saved_ranker import open_folder

_BY_PREFERENCE: list[tuple[PlanKind, ...]] = [("search", "train"), ("oracle",)]


def load(folder: str | Path, *, plan: str | None = None, plugin: str | Path | None = None) -> Model:
    """The winner of a sweep, the model of a training or an oracle, or a model folder's.

    `plugin` is the file that defines its backbone, if that is your own.
    """
    return open_model(folder, plan, plugin)[0]


def open_model(
    folder: str | Path, plan: str | None, plugin: str | Path | None
) -> tuple[Model, Settings]:
    """With the settings of its plan, which a model folder does not have."""
    if plugin:
        load_plugin(plugin)
    ledger = Ledger(folder)
    for bare in (ledger.folder, ledger.folder / "model"):  # the second is an export
        if (bare / MODEL_FILE).exists():
            return open_folder(bare), {}
    present = {other.kind for other in ledger.plans()}
    preferred = (kinds for kinds in _BY_PREFERENCE if not plan and present.intersection(kinds))
    record = ledger.plan(plan, kinds=next(preferred, ()))
    if record.kind == "reproduce":
        raise InputError(
            f"The plan {record.name!r} keeps scores and no model. Train one with `sdsp train`."
        )
    trial = with_weights(record, ledger.trials(record.name))
    if not (trial and ledger.has_model(trial.proposal.trial)):
        raise SdspError(
            f"The plan {record.name!r} in {ledger.name} has no model yet. Run its command again."
        )
    return open_folder(ledger.model_folder(trial.proposal.trial)), record.settings


def read(spec: SpecSource, overrides: Overrides = ()) -> pd.DataFrame:
    """The spec's data before encoding: its features, `domain`, `label` and `split`."""
    return read_rows(source_of(load_spec(spec, overrides).settings()))
