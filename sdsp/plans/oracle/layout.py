"""An oracle's answer as tables of text. The first row is the header."""

from functools import partial

import pandas as pd

from sdsp.plans.oracle.contrasts import Effects
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.tables import Answer
from sdsp.plans.tables import TextTable
from sdsp.render.text import printable, score, settings_line
from sdsp.stats.agreement import can_beat_chance
from sdsp.wording import amount, estimator_name, measure_name

_RANKERS = {
    "distance": "a run's distance",
    "mean_distance": "the mean distance of all runs",
    "gate": "the mean gate",
    "size": "the larger domain helps more",
}
_SHOWN_SETTINGS = (
    "model.backbone",
    "model.experts",
    "model.aspects",
    "selection.method",
    "selection.gamma",
    "selection.prototypes",
    "training.learning_rate",
    "training.batch_size",
)


def oracle_settings(result: OracleResult) -> str:
    settings = result.plan.settings
    return settings_line({k: settings[k] for k in _SHOWN_SETTINGS if settings.get(k) is not None})


def choice_table(answer: Answer) -> TextTable:
    """The learned set beside the oracle's, with the test score that was measured for each."""

    subset = partial(_subset, answer.names)
    seeds = len(answer.evidence.seeds)
    rows = []
    for d, (name, row) in enumerate(answer.domains.iterrows()):
        cells = {"domain": printable(name)}
        if answer.learned:
            cells["learned set"] = (
                f"{subset(row.selected, name)} ({row.seeds_agreeing}/{seeds} seeds)"
            )
        cells["oracle set"] = subset(row.best_subset, name)
        if answer.learned:
            cells["learned AUC"] = score(row.selected_auc)
        cells[f"oracle {answer.task.label}"] = score(row[f"best_{answer.task.metric}"])
        if answer.learned:
            cells["regret"] = answer.learned.regret[0].text(d)
        if answer.learned and answer.learned.reachable:
            cells["reachable"] = f"{row.seeds_reachable}/{seeds}"
        rows.append(cells)
    return _table(rows)


def baseline_table(answer: Answer) -> TextTable:
    rows = []
    for d, (name, value) in enumerate(answer.domains[f"sharing_{answer.task.metric}"].items()):
        same = answer.best.runs[d] == answer.design.baseline
        cells = {
            "domain": printable(name),
            "sharing everything": score(value),
            "gain of the oracle set": "(the same)" if same else _cell(answer.best.over_sharing, d),
        }
        if answer.learned:
            cells["gain of the method's own runs"] = _cell(answer.learned.over_sharing[0], d)
        rows.append(cells)
    return _table(rows)


def transfer_table(answer: Answer, measure: str) -> TextTable:
    effects, names = answer.matrices[measure], list(map(printable, answer.names))
    return [[f"{measure_name(measure)} gain from:", *names]] + [
        [name, *("" if d == j else _cell(effects, (d, j)) for j in range(len(names)))]
        for d, name in enumerate(names)
    ]


def agreement_table(answer: Answer) -> TextTable:
    rows: dict[str, dict[str, str]] = {}
    for measure, ranker, share, p_value in answer.agreement.itertuples(index=False):
        cells = rows.setdefault(measure, {"gain": measure_name(measure), "chance": "50%"})
        tested = f" (p = {p_value:.2g})" if can_beat_chance(len(answer.names)) else ""
        cells[_RANKERS[ranker]] = f"{share:.0%}{tested}"
    return _table(list(rows.values()))


def recommendation_table(recommendation: Recommendation) -> TextTable:
    names, task, rows = recommendation.names, recommendation.evidence.task, []
    for d, (name, row) in enumerate(recommendation.table.iterrows()):
        shares = row.trained_on == names
        rows.append(
            {
                "domain": printable(name),
                "recommended model's rows": _subset(names, row.trained_on, name),
                f"test {task.label}": score(row[task.metric]),
                "gain over sharing": "(the same)" if shares else _cell(recommendation.by_domain, d),
            }
        )
    return _table(rows)


def estimator_table(scores: pd.DataFrame) -> TextTable:
    rows: dict[str, dict[str, str]] = {}
    for row in scores.itertuples():
        cost = f"{row.cost:.1%} ({row.seconds:.0f} s)"
        cells = rows.setdefault(
            row.estimator, {"estimator": estimator_name(row.estimator), "cost": cost}
        )
        heading = f"Spearman, {row.cells} decided {measure_name(row.measure)}"
        cells[heading] = "-" if pd.isna(row.spearman) else f"{row.spearman:.2f}"
    return _table(list(rows.values()))


def estimate_table(gains: pd.DataFrame, measure: str) -> TextTable:
    return [[f"estimated {measure_name(measure)} gain from:", *map(printable, gains)]] + [
        [printable(name), *("" if name == j else amount(v, signed=True) for j, v in row.items())]
        for name, row in gains.iterrows()
    ]


def _subset(everyone: list[str], names: list[str], own: str) -> str:
    missing = [name for name in everyone if name not in names]
    if len(missing) < len(names) - 1:
        return printable(f"all but {', '.join(missing)}") if missing else "(all)"
    return "(itself)" if names == [own] else printable(", ".join(names))


def _cell(effects: Effects, place: int | tuple[int, int]) -> str:
    verdict = effects.verdicts[place]
    return verdict if verdict == "undefined" else f"{effects.text(place)} {verdict}"


def _table(rows: list[dict[str, str]]) -> TextTable:
    headings = list(dict.fromkeys(heading for cells in rows for heading in cells))
    return [headings, *([cells.get(heading, "-") for heading in headings] for cells in rows)]
