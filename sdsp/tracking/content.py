"""What MLflow shows of a trial, as plain values."""

import heapq
import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from itertools import permutations
from typing import Any

from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.kind import kind_of
from sdsp.plans.layout import MOST_DOMAINS_AS_SERIES
from sdsp.plans.result import PlanResult
from sdsp.plans.trial_layout import trial_blocks
from sdsp.render.blocks import Block, Findings, Text
from sdsp.render.markdown import escape, markdown_paragraphs
from sdsp.render.text import score
from sdsp.training.results import Scores, Validation

STEP_METRIC = "validations"
_LONGEST_KEY_PART, _LONGEST_DESCRIPTION = 60, 8000
_FIRST_WITH_FIGURES, _BEST_WITH_FIGURES = 200, 20


def key_names(domains: list[str]) -> list[str]:
    """Domain names that MLflow takes in a key. No two come out the same, even ignoring case."""
    names = [re.sub(r"[^\w\- ]", "_", name).strip()[:_LONGEST_KEY_PART] or "_" for name in domains]
    folded = [name.casefold() for name in names]
    # The dot was replaced above, so a numbered name cannot meet another domain's own.
    return [n if folded.count(n.casefold()) == 1 else f"{n}.{d}" for d, n in enumerate(names)]


def as_params(settings: Mapping[str, Any]) -> dict[str, str]:
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in settings.items()}


def provenance(plan: PlanRecord, trial: Trial | None) -> dict[str, str]:
    seed = trial.proposal.config.training.seed if trial else plan.settings["training.seed"]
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
            | _scores(trial.proposal.config.judged_on, record.outcome.test, names)
            | {"best_epoch": record.history[max(record.outcome.best_points)].epoch}
        )
    if record.state == "pruned":
        best = max(record.history, key=lambda point: point.objective)
        return _scores("best_validation", best.scores, names) | {"best_epoch": best.epoch}
    return {}


def trials_with_figures(result: PlanResult) -> set[int]:
    """Their numbers. Drawing a figure costs more than all the rest of a run."""
    trials = list(filter(kind_of(result.plan).has_selection_figure, result.records))
    complete = (trial for trial in trials if trial.record.outcome)
    best = heapq.nlargest(_BEST_WITH_FIGURES, complete, key=lambda trial: trial.objective or 0)
    return {trial.number for trial in [*trials[:_FIRST_WITH_FIGURES], *best]}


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
        complete = CompleteTrial(trial, data)
        blocks: list[Block] = [Findings(complete.doubts, []), *trial_blocks(complete)]
        blocks += [Text(note, "note") for note in complete.notes]
        return description(markdown_paragraphs(blocks))
    if record.error:
        return description(
            [escape(record.error.splitlines()[0]), "The details are in `error.txt`."]
        )
    if record.state == "pruned":
        return (
            f"Pruned at epoch {record.history[-1].epoch:g}: its best validation {trial.measure}, "
            f"{score(trial.objective)}, was below the median of the complete trials at that epoch."
        )
    return record.state.capitalize()


def description(paragraphs: list[str]) -> str:
    """MLflow cuts a long one anywhere. Leave out the longest paragraphs whole instead."""
    while len(text := "\n\n".join(paragraphs)) > _LONGEST_DESCRIPTION:
        longest = paragraphs.index(max(paragraphs, key=len))
        paragraphs[longest] = "(Too long for this page: see Artifacts.)"
    return text
