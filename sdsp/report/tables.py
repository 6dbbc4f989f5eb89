"""A result as tables of text, for the terminal and MLflow alike. The first row is the header."""

import numpy as np

from sdsp.analysis.oracle_result import OracleResult
from sdsp.analysis.paper.result import ExhibitResult
from sdsp.analysis.reading import AnyResult
from sdsp.analysis.result import Result
from sdsp.analysis.trial import CompleteTrial
from sdsp.analysis.wording import count_of
from sdsp.report.text import printable, score, setting_name, setting_value
from sdsp.tasks import RANKING, label_of
from sdsp.training.results import Matrix

Table = list[list[str]]
_MOST_DOMAINS_AT_A_GLANCE = 8
_TEST_COLUMNS = ("auc", "gauc", "logloss", "ndcg_at_10", "hr_at_10", "full_ndcg_at_10")


def ranking_table(result: Result, most: int) -> Table:
    """The test score is left out, so that no one picks by it."""
    searched = list(result.plan.space)
    return [["#", "state", f"val. {result.measure}", "epochs", *map(setting_name, searched)]] + [
        [
            str(number),
            row["state"],
            "" if (value := result.records[number].objective) is None else score(value),
            f"{row['epochs']:g}",
            *(setting_value(result.records[number].proposal.params.get(key)) for key in searched),
        ]
        for number, row in result.trials.head(most).iterrows()
    ]


def finalist_table(result: Result) -> Table:
    return [["finalist", f"mean val. {result.measure}", "by seed"]] + [
        [f"trial {own.trial.number}", score(own.mean), " ".join(map(score, own.objectives))]
        for own in result.final
    ]


def domain_table(trial: CompleteTrial) -> Table:
    task, outcome = trial.trial.task, trial.outcome
    shown = [("validation", task.metric, outcome.validation)]
    shown += [
        ("test", name, outcome.test) for name in _TEST_COLUMNS if name in outcome.test.overall
    ]
    table = [["domain", *(f"{split} {label_of(name)}" for split, name, _ in shown), "learns from"]]
    for d, (domain, selected) in enumerate(trial.selected.items()):
        cells = [score(of.by_domain[name][d]) if selected else "" for _, name, of in shown]
        table.append(list(map(printable, [domain, *cells, ", ".join(selected) or "(not trained)"])))
    overall = "(mean)" if task is RANKING else "(all rows)"
    return [*table, [overall, *(score(of.overall[name]) for _, name, of in shown), ""]]


def gate_table(gates: Matrix | np.ndarray, domains: list[str]) -> Table:
    names = list(map(printable, domains))
    return [["mean gate from:", *names]] + [
        [name, *("" if np.isnan(gate) else f"{gate:.3f}" for gate in row)]
        for name, row in zip(names, np.array(gates, float), strict=True)
    ]


def distance_table(trial: CompleteTrial) -> Table:
    trained = set(trial.trained)

    def cell(source: int, target: int, value: float | None) -> str:
        if source == target or not {trial.domains[source], trial.domains[target]} <= trained:
            return ""
        doubt = " (unreliable)" if {source, target} & set(trial.outcome.unreliable) else ""
        return "collapsed" if value is None else f"{value:.3g}{doubt}"

    names = [printable(domain) for domain in trial.domains]
    return [["distance from, to", *names]] + [
        [names[source], *(cell(source, target, value) for target, value in enumerate(row))]
        for source, row in enumerate(trial.distances or [])
    ]


def tables_at_a_glance(trial: CompleteTrial) -> list[Table]:
    """Its distances or its gates, if it has them and they fit."""
    if len(trial.domains) > _MOST_DOMAINS_AT_A_GLANCE:
        return []
    if gates := trial.outcome.validation.gates:
        return [gate_table(gates, trial.domains)]
    return [distance_table(trial)] if trial.distances else []


def winner_line(trial: CompleteTrial) -> str:
    config, facts = trial.trial.proposal.config, trial.to_dict()
    epochs = f"best at epoch {facts['best_epoch']} of {facts['epochs']}"
    if trial.trial.task is RANKING and len(set(trial.outcome.best_points)) > 1:
        epochs = (
            f"each domain at its own best epoch, up to {facts['best_epoch']} of {facts['epochs']}"
        )
    if trial.models:
        epochs = f"{count_of(trial.models, 'model')}, {facts['epochs']:.0f} epochs in all"
    return (
        f"{config['model.backbone']}, selection {config['selection.method']}, "
        f"{facts['parameters']:,} parameters, {epochs}"
    )


def headline(result: Result, winner: CompleteTrial) -> str:
    unfinished = result.counts["running"] + result.counts["interrupted"]
    title = f"{'Best so far' if unfinished else 'Winner'}: trial {winner.trial.number}"
    task, outcome = result.plan.task, winner.outcome
    validation, test = outcome.validation.overall[task.metric], outcome.test.overall[task.metric]
    other = f"validation {result.measure} {score(winner.trial.objective)}, "
    ranked_by = "" if result.measure == task.label else other
    return (
        f"{'Trained' if result.plan.kind == 'train' else title}, "
        f"{ranked_by}validation {task.label} {score(validation)}, test {task.label} {score(test)}"
    )


def title_of(result: AnyResult) -> str:
    if isinstance(result, ExhibitResult):
        return result.title
    if not isinstance(result, OracleResult):
        return headline(result, result.winner) if result.winner else "No trial is complete"
    design = result.design
    kind = "Joint mask" if design.config.subsets == "joint" else design.config.kind.capitalize()
    kind = "Fast" if design.is_fast else kind
    return (
        f"{kind} oracle on {result.plan.data.name}: {design.domains} domains, "
        f"{count_of(len(result.evidence.seeds), 'seed')}"
    )
