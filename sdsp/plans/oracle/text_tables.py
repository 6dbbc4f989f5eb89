"""An oracle's tables as text."""

from functools import partial

import pandas as pd

from sdsp.plans.oracle.clusters import Clusters
from sdsp.plans.oracle.contrasts import Effects
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.sharing import SharingGains
from sdsp.plans.oracle.tables import OracleTables
from sdsp.render.blocks import TextTable
from sdsp.render.text import matrix_table, score
from sdsp.stats.agreement import can_beat_chance
from sdsp.wording import amount, estimator_name, measure_name

_RANKERS = {
    "distance": "a run's distance",
    "mean_distance": "the mean distance of all runs",
    "gate": "the mean gate",
    "size": "the larger domain helps more",
}


def sharing_table(gains: SharingGains, clusters: Clusters | None) -> TextTable:
    label, rows = gains.contrasts.task.label, []
    for d, (name, row) in enumerate(gains.table.iterrows()):
        cells = {"domain": name, f"{label} alone": score(row.alone), "shared": score(row.shared)}
        cells |= {"gain by sharing": _cell(gains.effects, d), "seeds": str(row.seeds)}
        if clusters and len(clusters.names) > 1:
            cells["cluster"] = str(clusters.numbers[d] + 1)
        if clusters and clusters.gains and len(clusters.names) < len(gains.table):
            cells["its model against the shared"] = _cell(clusters.gains[0], d)
        rows.append(cells)
    return _table(rows)


def choice_table(tables: OracleTables) -> TextTable:
    """The learned set beside the oracle's, with the score that was measured for each."""
    subset = partial(_subset, tables.names)
    seeds = len(tables.contrasts.seeds)
    rows = []
    for d, (name, row) in enumerate(tables.domains.iterrows()):
        cells = {"domain": name}
        if tables.learned:
            cells["learned set"] = (
                f"{subset(row.selected, name)} ({row.seeds_agreeing}/{seeds} seeds)"
            )
        cells["oracle set"] = subset(row.best_subset, name)
        if tables.design.has_regret:
            cells["learned AUC"] = score(row.selected_auc)
        cells[f"oracle {tables.task.label}"] = score(row[f"best_{tables.task.main_metric}"])
        if tables.learned and tables.learned.regret:
            cells["regret"] = tables.learned.regret[0].text(d)
        if tables.learned and tables.learned.reachable:
            cells["reachable"] = f"{row.seeds_reachable}/{seeds}"
        rows.append(cells)
    return _table(rows)


def baseline_table(tables: OracleTables) -> TextTable:
    rows = []
    for d, (name, value) in enumerate(tables.domains[f"sharing_{tables.task.main_metric}"].items()):
        same = tables.best.runs[d] == tables.design.baseline
        cells = {
            "domain": name,
            "sharing everything": score(value),
            "gain of the oracle set": "(the same)" if same else _cell(tables.best.over_sharing, d),
        }
        if tables.learned:
            cells["gain of the method's own runs"] = _cell(tables.learned.over_sharing[0], d)
        rows.append(cells)
    return _table(rows)


def transfer_table(tables: OracleTables, measure: str) -> TextTable:
    effects, corner = tables.matrices[measure], f"{measure_name(measure)} gain from:"
    return matrix_table(corner, tables.names, lambda d, j: _cell(effects, (d, j)))


def agreement_table(tables: OracleTables) -> TextTable:
    rows: dict[str, dict[str, str]] = {}
    for measure, ranker, share, p_value in tables.agreement.itertuples(index=False):
        cells = rows.setdefault(measure, {"gain": measure_name(measure), "chance": "50%"})
        tested = f" (p = {p_value:.2g})" if can_beat_chance(len(tables.names)) else ""
        cells[_RANKERS[ranker]] = f"{share:.0%}{tested}"
    return _table(list(rows.values()))


def recommendation_table(recommendation: Recommendation) -> TextTable:
    names, task, rows = recommendation.names, recommendation.contrasts.task, []
    for d, (name, row) in enumerate(recommendation.table.iterrows()):
        shares = row.trained_on == names
        rows.append(
            {
                "domain": name,
                "recommended model's rows": _subset(names, row.trained_on, name),
                f"test {task.label}": score(row[task.main_metric]),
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
    corner = f"estimated {measure_name(measure)} gain from:"
    return matrix_table(corner, list(gains), lambda d, j: amount(gains.iat[d, j], signed=True))


def _subset(everyone: list[str], names: list[str], own: str) -> str:
    missing = [name for name in everyone if name not in names]
    if len(missing) < len(names) - 1:
        return f"all but {', '.join(missing)}" if missing else "(all)"
    return "(itself)" if names == [own] else ", ".join(names)


def _cell(effects: Effects, place: int | tuple[int, int]) -> str:
    verdict = effects.verdicts[place]
    return verdict if verdict == "undefined" else f"{effects.text(place)} {verdict}"


def _table(rows: list[dict[str, str]]) -> TextTable:
    headings = list(dict.fromkeys(heading for cells in rows for heading in cells))
    return [headings, *([cells.get(heading, "-") for heading in headings] for cells in rows)]
