"""One complete trial as blocks."""

from collections.abc import Iterator

import numpy as np

from sdsp.plans.complete_trial import CompleteTrial
from sdsp.render.blocks import Block, Table, Text, TextTable, heading
from sdsp.render.text import matrix_table, score
from sdsp.training.results import Matrix, Scores
from sdsp.wording import count_of

MOST_DOMAINS_AT_A_GLANCE = 8


def trial_blocks(trial: CompleteTrial) -> Iterator[Block]:
    yield Text(_model_line(trial))
    yield Table(_domain_table(trial))
    is_wide = len(trial.domains) > MOST_DOMAINS_AT_A_GLANCE
    if distances := trial.distances:
        yield heading("Its distances")
        yield Table(_distance_table(trial, distances), page_only=is_wide)
    if gates := trial.outcome.validation.gates:
        yield heading("Its gates")
        yield Table(gate_table(gates, trial.domains), page_only=is_wide)


def _domain_table(trial: CompleteTrial) -> TextTable:
    """Everything after the first score is of the test rows."""
    task, outcome, data = trial.trial.task, trial.outcome, trial.data
    metric, test, trained = task.main_metric, outcome.test, trial.trained
    included, rows = np.isin(data.domains, trained), trial.config.judged_on

    def counts(of: list[int]) -> list[str]:
        return [f"{count:,}" for count in (*of, np.sum(of, where=included))]

    def scores(of: Scores, name: str) -> list[str]:
        return list(map(score, (*of.by_domain[name], of.overall[name])))

    columns = {f"val. {task.label}": scores(outcome.validation, metric)}
    columns[f"{rows} rows"] = counts(data.rows["test"])
    if data.positives:
        columns["positives"] = counts(data.positives["test"])
    columns[f"{rows} {task.label}"] = scores(test, metric)
    columns |= {
        task.label_of(name): scores(test, name)
        for name in task.table_metrics
        if name in test.overall
    }
    if check := outcome.check:
        ratios = (*check.predicted_over_actual, check.overall_predicted_over_actual)
        columns["predicted/actual"] = ["undefined" if r is None else f"{r:.2f}" for r in ratios]
    *each, whole = map(list, zip(*columns.values(), strict=True))
    table = [["domain", *columns, "learns from"]]
    for cells, (domain, selected) in zip(each, trial.selected.items(), strict=True):
        cells = [*cells, ", ".join(selected)] if selected else [*[""] * len(cells), "(not trained)"]
        table.append([domain, *cells])
    *others, (name, _) = task.overall_rows  # the last is of the main metric, and has every column
    for other, summary in others:
        own = {
            f"val. {task.label}": score(outcome.validation.overall[summary]),
            f"{rows} {task.label}": score(test.overall[summary]),
        }
        table.append([other, *(own.get(column, "") for column in columns), ""])
    return [*table, [name, *whole, ""]]


def gate_table(gates: Matrix | np.ndarray, domains: list[str]) -> TextTable:
    values = np.array(gates, float)
    return matrix_table(
        "mean gate from:",
        domains,
        lambda d, j: "" if np.isnan(values[d, j]) else f"{values[d, j]:.3f}",
    )


def _distance_table(trial: CompleteTrial, distances: Matrix) -> TextTable:
    trained = set(trial.trained)

    def cell(source: int, target: int) -> str:
        if not {trial.domains[source], trial.domains[target]} <= trained:
            return ""
        caveat = " (unreliable)" if {source, target} & set(trial.outcome.unreliable) else ""
        value = distances[source][target]
        return "collapsed" if value is None else f"{value:.3g}{caveat}"

    return matrix_table("distance from, to", trial.domains, cell)


def _model_line(trial: CompleteTrial) -> str:
    config, facts = trial.trial.proposal.config, trial.to_dict()
    epochs = f"best at epoch {facts['best_epoch']} of {facts['epochs']}"
    if len(set(trial.outcome.best_points)) > 1:
        epochs = (
            f"each domain at its own best epoch, up to {facts['best_epoch']} of {facts['epochs']}"
        )
    if trial.models:
        epochs = f"{count_of(trial.models, 'model')}, {facts['epochs']:.0f} epochs in all"
    return (
        f"{config.backbone}, selection {config.method_name}, "
        f"{facts['parameters']:,} parameters, {epochs}"
    )
