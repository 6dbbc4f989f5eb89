"""What MLflow shows of a trial, as plain values."""

import heapq
import json
import re
from importlib.metadata import version
from itertools import permutations

from sdsp.config import CHOOSING, Settings
from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.result import PlanState
from sdsp.plans.tables import (
    domain_table,
    tables_at_a_glance,
    winner_line,
)
from sdsp.render.markdown import escape, fit, markdown_table
from sdsp.render.text import score
from sdsp.tasks.click.doubts import doubts_about
from sdsp.training.results import Scores, Validation

MOST_DOMAINS_AS_SERIES = 8
STEP_METRIC = "validations"
_LONGEST_KEY_PART = 60
_FIRST_PICTURED, _BEST_PICTURED = 200, 20


def key_names(domains: list[str]) -> list[str]:
    """Domain names that MLflow takes in a key. No two come out the same, even ignoring case."""
    names = [re.sub(r"[^\w\- ]", "_", name).strip()[:_LONGEST_KEY_PART] or "_" for name in domains]
    folded = [name.casefold() for name in names]
    # The dot was replaced above, so a numbered name cannot meet another domain's own.
    return [n if folded.count(n.casefold()) == 1 else f"{n}.{d}" for d, n in enumerate(names)]


def as_params(settings: Settings) -> dict[str, str]:
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in settings.items()}


def provenance(plan: PlanRecord, trial: Trial | None) -> dict[str, str]:
    seed = trial.proposal.config["training.seed"] if trial else plan.settings["training.seed"]
    return {
        "dataset": plan.data.name,
        "dataset.fingerprint": plan.data.fingerprint,
        "seed": str(seed),
        "version.numerics": str(plan.numerics),
        **{f"version.{name}": version(name) for name in ("mlflow", "optuna", "ray")},
        **(trial.record.worker if trial else {}),
    }


def _scores(
    prefix: str, scores: Scores, names: list[str], joint: str = "."
) -> dict[str, float | None]:
    """The UI leads with the keys that have a slash, in sections, so only curves get one."""
    metrics = {f"{prefix}_{metric}": value for metric, value in scores.overall.items()}
    for metric, values in scores.by_domain.items():
        keys = (f"{prefix}_{metric}{joint}{name}" for name in names)
        metrics |= dict(zip(keys, values, strict=True))
    return metrics


def point_metrics(point: Validation, names: list[str]) -> dict[str, float | None]:
    metrics = _scores("validation", point.scores, names, "/") | {
        "epoch": point.epoch,
        "train_loss": point.train_loss,
        "epsilon": point.epsilon,
    }
    if len(names) <= MOST_DOMAINS_AS_SERIES:
        for a, b in permutations(range(len(names)), 2):
            metrics[f"mask/{names[a]}/{names[b]}"] = float(point.selected[a][b])
            if point.distances:
                metrics[f"distance/{names[a]}/{names[b]}"] = point.distances[a][b]
            if point.scores.gates:
                metrics[f"gate/{names[a]}/{names[b]}"] = point.scores.gates[a][b]
    return metrics


def best_metrics(trial: Trial, names: list[str]) -> dict[str, float | None]:
    """MLflow's table shows a series' last value, so the best point gets keys of its own."""
    record = trial.record
    if record.outcome:
        return (
            _scores("best_validation", record.outcome.validation, names)
            | _scores("test", record.outcome.test, names)
            | {"best_epoch": record.history[max(record.outcome.best_points)].epoch}
        )
    if record.state == "pruned":
        best = max(record.history, key=lambda point: point.objective)
        return _scores("best_validation", best.scores, names) | {"best_epoch": best.epoch}
    return {}


def worth_a_picture(result: PlanState) -> set[int]:
    """Drawing one costs more than all the rest of a run."""
    trials = result.records
    if result.plan.kind == "reproduce":
        return set()
    if result.plan.kind == "oracle":
        return {t.number for t in trials if t.proposal.config["selection.method"] in CHOOSING}
    complete = (trial for trial in trials if trial.record.outcome)
    best = heapq.nlargest(_BEST_PICTURED, complete, key=lambda trial: trial.objective or 0)
    return {trial.number for trial in [*trials[:_FIRST_PICTURED], *best]}


def matrices_file(trial: Trial, domains: list[str]) -> bytes:
    points = [
        {"epoch": point.epoch, "distances": point.distances, "mask": point.selected}
        | ({"gates": point.scores.gates} if point.scores.gates else {})
        for point in trial.record.history
    ]
    return json.dumps({"domains": domains, "validations": points}).encode()


def trial_description(trial: Trial, data: DataSummary) -> str:
    record = trial.record
    if record.outcome:
        return fit([*map(escape, doubts_about(trial, data)), *findings(CompleteTrial(trial, data))])
    if record.error:
        return fit([escape(record.error.splitlines()[0]), "The details are in `error.txt`."])
    if record.state == "pruned":
        return (
            f"Pruned at epoch {record.history[-1].epoch:g}: its best validation {trial.measure}, "
            f"{score(trial.objective)}, was below the median of the complete trials at that epoch."
        )
    return record.state.capitalize()


def findings(trial: CompleteTrial) -> list[str]:
    blocks = [markdown_table(domain_table(trial)), escape(f"{winner_line(trial)}.")]
    blocks[-1] += "".join(f" {escape(note)}" for note in trial.notes)
    return [*blocks, *map(markdown_table, tables_at_a_glance(trial))]
