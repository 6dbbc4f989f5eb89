"""Small data, specs and scripted trials for the tests."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from sdsp.config import ResourcesConfig
from sdsp.data.loading import load_dataset
from sdsp.data.synthetic import PlantedDomain
from sdsp.training.loop import Report
from sdsp.training.results import MODEL_FILE, Outcome, Scores, Validation
from sdsp.transfer.trial import run_training

ROOT = Path(__file__).parents[1]
SDSP = [sys.executable, "-m", "sdsp"]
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
    "oracle.estimators": [],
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
        "search.trials": 14,
        "search.prune_after": 2,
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


def reports_of(data, changes=None, device="cpu", **how):
    config = {"model.backbone": "mmoe"} | {
        k: v for k, v in TINY.items() if k.startswith(("selection.", "training."))
    }
    return list(run_training(config | (changes or {}), data, device, **how))


def train(data, changes=None, device="cpu", **how):
    """The training core alone: every validation, and the last report."""
    reports = reports_of(data, changes, device, **how)
    return [report.validation for report in reports], reports[-1]


def write_spec(folder, spec):
    path = folder / "spec.yaml"
    path.write_text(json.dumps(spec))
    return path


def run(*arguments, **options):
    command = [*SDSP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def needs(what, present):
    """In CI, a test that cannot run fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


@contextmanager
def searching(folder, spec, name="sweep"):
    """A search plan on a real ledger, for a test to drive by hand."""
    from sdsp.spec.loading import load_spec
    from sdsp.sweep.ledger import Ledger
    from sdsp.sweep.registering import register_plan
    from sdsp.sweep.search import SearchPlan

    checked, ledger = load_spec(spec), Ledger(folder)
    summary = load_dataset(checked.settings()).summary
    with ledger.launch():
        yield SearchPlan(ledger, register_plan(ledger, name, "search", checked, summary), checked)


def peaked_curve(config):
    """Rises, peaks and decays; the nearer the rate is to 0.003, the higher."""
    from math import log10

    peak = 0.8 - 0.02 * abs(log10(config["training.learning_rate"] / 0.003))
    return [peak - 0.01 * abs(epoch - 3) for epoch in range(6)]


def scripted(curve, domains=3):
    """The messages of a trial whose validation AUCs are `curve`."""
    from sdsp.sweep.execution import Progress

    def scores(auc):
        overall = {"auc_within_domains": auc, "auc": auc, "logloss": 0.5}
        return Scores(overall, {"auc": [auc] * domains, "logloss": [0.5] * domains})

    mask, distances = [[True] * domains] * domains, [[1.0] * domains] * domains
    best = max(curve)
    for index, auc in enumerate(curve):
        point = Validation(
            index + 1.0, time.time(), 1, auc, 0.5, scores(auc), mask, index, distances, 1
        )
        report = Report(point)
        if index == len(curve) - 1:
            outcome = Outcome(
                best, scores(best), scores(1 - best), [curve.index(best)] * domains, [], 1
            )
            report = Report(point, outcome, {MODEL_FILE: b"{}"})
        yield Progress(report, {})


def play(plan, script=lambda config: scripted(peaked_curve(config)), trials=None):
    """One worker runs the plan, or that many of its trials."""
    while plan.trained_now != trials and plan.has_work():
        proposal = plan.start()
        messages = iter(script(proposal.config))
        while plan.receive(proposal.number, next(messages)):
            pass
    return plan


def mlflow_runs(uri):
    """A client, the only parent run, and its children by number."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    children = [
        run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    ]
    return client, parent, sorted(children, key=lambda run: int(run.data.tags["sdsp.number"]))


def store_of(folder):
    from urllib.parse import quote

    return f"sqlite:///{quote(str(folder / 'mlflow.db'))}"


@contextmanager
def oracling(folder, spec):
    """An oracle plan on a real ledger, for a test to drive by hand."""
    from sdsp.spec.loading import load_spec
    from sdsp.sweep.ledger import Ledger
    from sdsp.sweep.oracle import OraclePlan, oracle_spec
    from sdsp.sweep.registering import register_plan

    checked, ledger = load_spec(spec), Ledger(folder)
    data = load_dataset(checked.settings())
    checked = oracle_spec(checked, data.encoder.domains)
    with ledger.launch():
        record = register_plan(
            ledger, f"oracle-{checked.oracle.kind}", "oracle", checked, data.summary
        )
        ledger.write_held_out(data.fingerprint, data.held_out)
        yield OraclePlan(ledger, record, checked), data


def oracle_here(folder, spec, script=None, trials=None):
    """A whole oracle in this process: real trainings, unless `script(config, data)` stands in."""
    from sdsp.analysis.oracle_result import OracleResult
    from sdsp.sweep.execution import Assignment, run_trial
    from sdsp.sweep.ledger import Ledger

    def really(config, data):
        return run_trial(Assignment(0, config), data, "cpu", ResourcesConfig())

    with oracling(folder, spec) as (plan, data):
        play(plan, lambda config: (script or really)(config, data), trials)
    return OracleResult.read(Ledger(folder), plan.record.name, plan.trained_now)


def domains_of(names, rows=1500):
    return {"data.domains": {name: {"rows": rows, "world": "a"} for name in names}}


def scripted_skill(skill, learned=None, distances=None):
    """A script for `oracle_here`: `skill(domain, sharing, split)` separates the labels' scores."""
    import numpy as np

    from sdsp.sweep.design import Run
    from sdsp.sweep.execution import Progress
    from sdsp.training.metrics import click_scores

    def script(config, data):
        size = len(data.encoder.domains)
        seed, sharing, _ = Run.of(config, data.encoder.domains)
        sharing = sharing or (learned(seed) if learned else [range(size)] * size)
        random, scores = np.random.default_rng(seed), {}
        for name in ("validation", "test"):
            whole = data.splits[name]
            skills = [skill(d, sharing, name) if own else 0 for d, own in enumerate(sharing)]
            logits = whole.labels * np.repeat(skills, whole.rows.counts)
            logits = (logits + random.normal(size=len(logits))).astype(np.float32)
            trained = [bool(own) for own in sharing]
            logits, split = logits[np.repeat(trained, whole.rows.counts)], whole.only(trained)
            scores[name] = click_scores(split.labels, logits, split.rows.counts.tolist())
        mask, auc = (
            [[j in own for j in range(size)] for own in sharing],
            scores["validation"].overall["auc"],
        )
        far = distances or [[float(abs(d - j)) for j in range(size)] for d in range(size)]
        point = Validation(1.0, time.time(), 1, auc, 0.5, scores["validation"], mask, 1, far, 1)
        outcome = Outcome(auc, scores["validation"], scores["test"], [0] * size, [], 1)
        yield Progress(Report(point, outcome, {MODEL_FILE: b"{}"}, logits), {})

    return script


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
