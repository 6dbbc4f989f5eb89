"""`load`: the saved model of a folder."""

import logging
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from sdsp.config import Settings
from sdsp.data.files.format import FileFormat
from sdsp.data.files.listing import DataFile, list_files
from sdsp.data.files.reading import Reader
from sdsp.errors import InputError, SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.kind import kind_of
from sdsp.plugins import load_plugin
from sdsp.serving.model import Model, open_folder
from sdsp.serving.model_folder import MODEL_FILE
from sdsp.wording import listed

Rows: TypeAlias = str | Path | pd.DataFrame
FORMAT_KEYS = [f"data.{own.name}" for own in fields(FileFormat)]

log = logging.getLogger(__name__)


def load(
    folder: str | Path,
    *,
    plan: str | None = None,
    plugin: str | Path | None = None,
    events: Rows | None = None,
) -> Model:
    """The winner of a sweep, the model of a training or an oracle, or a model folder's.

    Without `plan` they are taken in that order, and of several of a kind the one launched last.
    The model's `plan` says which it was. `plugin` is the file that defines a backbone of your own.
    `events` are labelled rows that came after its log, which are added to its history.
    """
    model, trained_with = open_model(folder, plan, plugin)
    return with_events(model, events, FileFormat(), trained_with)


def with_events(
    model: Model, events: Rows | None, given: FileFormat, trained_with: Settings
) -> Model:
    if events is None or isinstance(events, pd.DataFrame):
        return model if events is None else model.with_events(events)
    readers = readers_for(model, list_files(str(events)), given, trained_with)
    return model.with_events(chunk for own in readers for chunk in own.chunks(Counter()))


def readers_for(
    model: Model, files: list[DataFile], given: FileFormat, trained_with: Settings
) -> list[Reader]:
    encoder = model.encoder
    expected = [*encoder.columns, *encoder.optional_columns, *encoder.event_columns]
    return [Reader(file, given, expected, file_format(trained_with)) for file in files]


def file_format(settings: Settings) -> FileFormat:
    return FileFormat(
        **{k.removeprefix("data."): settings[k] for k in FORMAT_KEYS if k in settings}
    )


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
    record = ledger.plan(plan) if plan else _preferred_plan(ledger)
    if not (kind := kind_of(record)).model_priority:
        raise InputError(
            f"The plan {record.name!r} keeps scores and no model. Train one with `sdsp train`."
        )
    trial = kind.model_trial(ledger.trials(record.name))
    if not (trial and (ledger.model_folder(trial.proposal.trial) / MODEL_FILE).exists()):
        raise SdspError(
            f"The plan {record.name!r} in {ledger.name} has no model yet. Run its command again."
        )
    model = open_folder(ledger.model_folder(trial.proposal.trial))
    model.plan = record.name
    return model, record.settings


def _preferred_plan(ledger: Ledger) -> PlanRecord:
    """A damaged model is chosen all the same: falling back would silently change the scores."""
    plans = sorted(ledger.plans(), key=lambda own: (-kind_of(own).model_priority, -own.launched))
    if len(plans) < 2:
        return ledger.plan()
    trials = {plan.name: ledger.trials(plan.name) for plan in plans}
    usable = [plan for plan in plans if kind_of(plan).model_trial(trials[plan.name])]
    settled = [plan for plan in usable if not _is_in_first_launch(plan, trials[plan.name])]
    chosen = (settled or usable or plans)[0]
    if others := [plan.name for plan in usable if plan is not chosen]:
        log.warning(
            "Using the plan %r. With --plan, you can take %s.", chosen.name, listed(others, 5)
        )
    return chosen


def _is_in_first_launch(plan: PlanRecord, trials: list[Trial]) -> bool:
    """Its best so far may be the only trial that has ended."""
    return plan.launched == plan.created and any(t.record.state == "running" for t in trials)
