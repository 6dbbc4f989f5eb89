"""Small data and specs for the tests."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from sdsp.config.trial import TrialConfig
from sdsp.data.loading import load_dataset
from sdsp.data.sources.synthetic import PlantedDomain
from sdsp.protocols.metric import ScoredRows
from sdsp.protocols.task import task_of
from sdsp.training.results import Scores
from sdsp.trials.run import run_training

ROOT = Path(__file__).parents[1]
ODD_NAME = "my runs #1 100%é"
DOMAINS = {"small": (1500, "a"), "friend": (3000, "a"), "other": (4500, "b")}
TINY = {
    "data.source": "synthetic",
    "data.domains": {
        name: {"rows": rows, "world": world} for name, (rows, world) in DOMAINS.items()
    },
    "data.users": 60,
    "data.items": 40,
    "search.finalists": 0,
    "search.baselines": False,  # a new process would wait seconds for their libraries
    "oracle.estimators": [],
    "oracle.folds": 0,
    "oracle.max_models": 1,
    "selection.warmup": 1,
    "selection.interval": 1,
    "training.learning_rate": 0.02,
    "training.batch_size": 512,
    "training.max_epochs": 6,
}
RATES = {"search.space.training.learning_rate": {"low": 1e-5, "high": 0.03, "log": True}}
SWEEP = (
    TINY
    | RATES
    | {
        # One at a time and all drawn at random, so the same trials are pruned in every run.
        "resources.slots": 1,
        "search.trials": 8,
        "search.random_trials": 8,
        "search.prune_after": 1,
        "search.space.model.backbone": ["mmoe", "ple"],
        "search.space.model.experts": [3, 4, [1, 1, 2]],
        "search.space.selection.gamma": {"low": 1e-5, "high": 1e-3, "log": True},
        "search.space.selection.prototypes": {"low": 4, "high": 12},
        "search.space.training.batch_size": [256, 512],
    }
)

ODD_DOMAINS = ["=1+1 <b>é</b> | [/red] $a^$", "a/b", "a_b"]
ORACLE = TINY | {
    "data.domains": dict(zip(ODD_DOMAINS, TINY["data.domains"].values(), strict=True)),
    "oracle.folds": 2,
    "oracle.seeds": 2,
    "training.patience": 2,
}


def tiny_data(domains=DOMAINS, **more):
    planted = {name: PlantedDomain(*domain) for name, domain in domains.items()}
    sizes = {"data.users": 60, "data.items": 40} | {f"data.{k}": v for k, v in more.items()}
    return load_dataset({"data.source": "synthetic", "data.domains": planted} | sizes)


def blocks(page, language):
    """The code that a page of the docs shows."""
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def untimed(history):
    return [replace(point, time=0, seconds=0) for point in history]


def click_config(settings=()):
    """Unchecked, and exact unless the settings say otherwise."""
    return TrialConfig(task_of({}), {"training.exact": True, **dict(settings)})


def click_scores(labels, logits, counts, users=None, weights=None):
    rows = ScoredRows(labels, logits, users, weights)
    return Scores.of(task_of({}).metrics.values(), rows, counts)


def reports_of(data, changes=None, device="cpu", **how):
    own = {k: v for k, v in TINY.items() if k.startswith(("selection.", "training."))}
    config = click_config({"selection.gate": "logit"} | own | (changes or {}))
    return list(run_training(config, data, device, **how))


def train(data, changes=None, device="cpu", **how):
    """The training core alone: every validation, and the last report."""
    reports = reports_of(data, changes, device, **how)
    return [report.validation for report in reports], reports[-1]


def write_spec(folder, spec):
    path = folder / "spec.yaml"
    path.write_text(json.dumps(spec))
    return path


def needs(what, present):
    """In CI, a test that cannot run fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def domains_of(names, rows=1500):
    return {"data.domains": {name: {"rows": rows, "world": "a"} for name in names}}


# With one number for each id, the large rival takes that from the two friends.
RIVALS = TINY | {
    "data.domains": {
        name: {"rows": rows, "world": world}
        for name, (rows, world) in {
            "small": (16_000, "a"),
            "friend": (20_000, "a"),
            "rival": (48_000, "b"),
        }.items()
    },
    "oracle.max_models": 4,
    "model.embedding_width": 1,
    "model.tower_width": 32,
    "selection.method": "none",
    "training.batch_size": 2048,
    "training.patience": 2,
    "training.patience_steps": 0,
    "training.max_epochs": 10,
}
