"""Small data, specs and scripted trials for the tests."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from sdsp.data.loading import load_dataset
from sdsp.data.synthetic import PlantedDomain
from sdsp.training.loop import Report, run_training
from sdsp.training.results import MODEL_FILE, Outcome, Scores, Validation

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


def tiny_data(domains=DOMAINS, **more):
    planted = {name: PlantedDomain(*domain) for name, domain in domains.items()}
    sizes = {"data.users": 60, "data.items": 40} | {f"data.{k}": v for k, v in more.items()}
    return load_dataset({"data.source": "synthetic", "data.domains": planted} | sizes)


def train(data, changes=None, device="cpu"):
    """The training core alone: every validation, and the last report."""
    config = {k: v for k, v in TINY.items() if not k.startswith("data.")}
    reports = list(
        run_training({"model.backbone": "mmoe"} | config | (changes or {}), data, device)
    )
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
        return Scores(
            {"auc": auc, "logloss": 0.5}, {"auc": [auc] * domains, "logloss": [0.5] * domains}
        )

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
