"""A trial's name, and the one spelling of its config that is hashed and stored."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from sdsp.config.settings import Settings
from sdsp.config.trial import TrialConfig
from sdsp.protocols.task import tasks

if TYPE_CHECKING:
    from sdsp.data.dataset import DataSummary

# Raise this when the same config and data would train to another result.
NUMERICS_VERSION = 2
_BEFORE_THESE_KEYS = {
    "training.exact": True,
    "training.objective": "auc",
    "training.patience_steps": 0,
}


def trial_id(config: TrialConfig, data: "DataSummary") -> str:
    """A trial is named by what it computes."""
    ratings = [data.ratings] if config.training.grading else []
    named = [stored_form(config), data.fingerprint, NUMERICS_VERSION, *ratings]
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:16]


def stored_form(config: TrialConfig) -> Settings:
    """Without the options that are turned off, so that adding an option renames no trial."""
    unsaid = {
        key
        for name, declared in config.sections().items()
        for own in fields(declared)
        if own.metadata.get("extra") and config.get(key := f"{name}.{own.name}") == own.default
    }
    unsaid -= config.task.defaults.keys()  # this task turns those on, so off is worth saying
    return {key: config[key] for key in sorted(config.keys() - unsaid)}


def read_config(stored: Mapping[str, Any]) -> TrialConfig:
    """As any release stored it. It does not name its task, which its objective tells."""
    settings = with_former_defaults(stored)
    task = next(own for own in tasks().values() if settings["training.objective"] in own.metrics)
    return TrialConfig(task, settings)


def with_former_defaults(stored: Mapping[str, Any]) -> Settings:
    """Settings that were stored before a key existed did not have today's default for it."""
    return {**_BEFORE_THESE_KEYS, **stored}
