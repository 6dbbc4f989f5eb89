"""A result as tables of text, for the terminal and MLflow alike. The first row is the header."""

import numpy as np

from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.reading import AnyResult
from sdsp.plans.search.result import Result
from sdsp.protocols.task import RANKING, WITHIN_DOMAINS, label_of
from sdsp.render.text import printable, score, setting_name, setting_value
from sdsp.training.results import Matrix, Scores
from sdsp.wording import count_of

TextTable = list[list[str]]
_MOST_DOMAINS_AT_A_GLANCE = 8
_TEST_COLUMNS = ("gauc", "logloss", "hr_at_10", "full_ndcg_at_10")


def ranking_table(result: Result, most: int) -> TextTable:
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


def finalist_table(result: Result) -> TextTable:
    return [["finalist", f"mean val. {result.measure}", "by seed"]] + [
        [f"trial {own.trial.number}", score(own.mean), " ".join(map(score, own.objectives))]
        for own in result.final
    ]


def domain_table(trial: CompleteTrial) -> TextTable:
    """Everything after the first score is of the test rows."""
    task, outcome, data = trial.trial.task, trial.outcome, trial.data
    metric, test, trained = task.metric, outcome.test, trial.trained
    included = np.isin(data.domains, trained)

    def counts(of: list[int]) -> list[str]:
        return [f"{count:,}" for count in (*of, np.sum(of, where=included))]

    def scores(of: Scores, name: str) -> list[str]:
        return list(map(score, (*of.by_domain[name], of.overall[name])))

    columns = {f"val. {task.label}": scores(outcome.validation, metric)}
    columns["test rows"] = counts(data.rows["test"])
    if data.positives:
        columns["positives"] = counts(data.positives["test"])
    columns[f"test {task.label}"] = scores(test, metric)
    columns |= {
        label_of(name): scores(test, name) for name in _TEST_COLUMNS if name in test.overall
    }
    if check := outcome.check:
        ratios = (*check.predicted_over_actual, check.overall_predicted_over_actual)
        columns["predicted/actual"] = ["undefined" if r is None else f"{r:.2f}" for r in ratios]
    *each, whole = map(list, zip(*columns.values(), strict=True))
    table = [["domain", *columns, "learns from"]]
    for cells, (domain, selected) in zip(each, trial.selected.items(), strict=True):
        cells = [*cells, ", ".join(selected)] if selected else [*[""] * len(cells), "(not trained)"]
        table.append(list(map(printable, [domain, *cells])))
    if task is RANKING:
        return [*table, ["(mean)", *whole, ""]]
    within = {
        f"val. {task.label}": score(outcome.validation.overall[WITHIN_DOMAINS]),
        f"test {task.label}": score(test.overall[WITHIN_DOMAINS]),
    }
    return [
        *table,
        ["(within domains)", *(within.get(name, "") for name in columns), ""],
        ["(all rows)", *whole, ""],
    ]


def gate_table(gates: Matrix | np.ndarray, domains: list[str]) -> TextTable:
    names = list(map(printable, domains))
    return [["mean gate from:", *names]] + [
        [name, *("" if np.isnan(gate) else f"{gate:.3f}" for gate in row)]
        for name, row in zip(names, np.array(gates, float), strict=True)
    ]


def distance_table(trial: CompleteTrial) -> TextTable:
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


def tables_at_a_glance(trial: CompleteTrial) -> list[TextTable]:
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
    metric, outcome = result.plan.headline, winner.outcome
    validation, test = outcome.validation.overall[metric], outcome.test.overall[metric]
    other = f"validation {result.measure} {score(winner.trial.objective)}, "
    is_gauc = result.measure == label_of("gauc")  # a log loss has its place in the table
    ranked_by = other if is_gauc else ""
    return (
        f"{'Trained' if result.plan.kind == 'train' else title}, "
        f"{ranked_by}validation {label_of(metric)} {score(validation)}, test {score(test)}"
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
