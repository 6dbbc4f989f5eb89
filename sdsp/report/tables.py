"""A result as tables of text, for the terminal and MLflow alike. The first row is the header."""

from sdsp.analysis.oracle_result import OracleResult
from sdsp.analysis.paper.result import ExhibitResult
from sdsp.analysis.reading import AnyResult
from sdsp.analysis.result import Result
from sdsp.analysis.trial import CompleteTrial
from sdsp.analysis.wording import count_of
from sdsp.report.text import printable, score, setting_name, setting_value

Table = list[list[str]]
_MOST_DOMAINS_AT_A_GLANCE = 8


def ranking_table(result: Result, most: int) -> Table:
    """Test AUC is left out, so that no one picks by it."""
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
    validation, test = trial.outcome.validation, trial.outcome.test
    table = [["domain", "validation AUC", "test AUC", "test log loss", "learns from"]]
    for d, (domain, selected) in enumerate(trial.selected.items()):
        scores = (
            validation.by_domain["auc"][d],
            test.by_domain["auc"][d],
            test.by_domain["logloss"][d],
        )
        cells = (
            [*map(score, scores), ", ".join(selected)]
            if selected
            else ["", "", "", "(not trained)"]
        )
        table.append([printable(cell) for cell in (domain, *cells)])
    overall = validation.overall["auc"], test.overall["auc"], test.overall["logloss"]
    table.append(["(all rows)", *map(score, overall), ""])
    if "gauc" in test.overall:
        grouped = map(score, [*test.by_domain["gauc"], test.overall["gauc"]])
        for row, cell in zip(table, ["test GAUC", *grouped], strict=True):
            row.insert(3, cell)
    return table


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


def distances_fit_at_a_glance(trial: CompleteTrial) -> bool:
    return bool(trial.distances) and len(trial.domains) <= _MOST_DOMAINS_AT_A_GLANCE


def winner_line(trial: CompleteTrial) -> str:
    config, facts = trial.trial.proposal.config, trial.to_dict()
    epochs = f"best at epoch {facts['best_epoch']} of {facts['epochs']}"
    if trial.models:
        epochs = f"{count_of(trial.models, 'model')}, {facts['epochs']:.0f} epochs in all"
    return (
        f"{config['model.backbone']}, selection {config['selection.method']}, "
        f"{facts['parameters']:,} parameters, {epochs}"
    )


def headline(result: Result, winner: CompleteTrial) -> str:
    unfinished = result.counts["running"] + result.counts["interrupted"]
    title = f"{'Best so far' if unfinished else 'Winner'}: trial {winner.trial.number}"
    validation, test = winner.outcome.validation.overall["auc"], winner.outcome.test.overall["auc"]
    other = f"validation {result.measure} {score(winner.trial.objective)}, "
    ranked_by = "" if result.measure == "AUC" else other
    return (
        f"{'Trained' if result.plan.kind == 'train' else title}, "
        f"{ranked_by}validation AUC {score(validation)}, test AUC {score(test)}"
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
