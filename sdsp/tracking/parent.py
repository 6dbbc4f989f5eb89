"""What a plan's parent run shows, as plain values."""

import json
import math
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

from sdsp.plans.oracle.layout import (
    choice_table,
    estimate_table,
    estimator_table,
    recommendation_table,
    transfer_table,
)
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.tables import Answer
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.paper.files import files_of
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.tables import claims_table, table_of
from sdsp.plans.reading import AnyResult
from sdsp.plans.search.result import Result
from sdsp.plans.tables import finalist_table, gate_table, headline, ranking_table, title_of
from sdsp.render.markdown import escape, fit, markdown_table
from sdsp.render.spreadsheet import csv_file
from sdsp.render.text import counts_line, settings_line
from sdsp.spec.keys import TRIAL_SECTIONS
from sdsp.tracking import content


@dataclass
class Parent:
    description: str
    tags: dict[str, str]
    params: dict[str, str]
    files: dict[str, bytes]
    metrics: dict[str, float | None] = field(default_factory=dict)
    answered: bool = False


def parent_of(result: AnyResult, links: dict[str, str]) -> Parent:
    menu = " · ".join(f"[{label}]({link})" for label, link in links.items())
    if isinstance(result, ExhibitResult):
        return _of_exhibit(result, menu)
    return (
        _of_oracle(result, menu) if isinstance(result, OracleResult) else _of_search(result, menu)
    )


def _of_search(result: Result, menu: str) -> Parent:
    winner = result.winner
    blocks = [
        menu,
        f"**Ranking:** {counts_line(result.counts)}",
        markdown_table(ranking_table(result, most=10)),
    ]
    if result.final:
        blocks.append(markdown_table(finalist_table(result)))
    if winner:
        settings = escape(settings_line(winner.trial.proposal.params))
        blocks[1:1] = [f"**{headline(result, winner)}.** {settings}", *content.findings(winner)]
    blocks[1:1] = [f"**{escape(doubt)}**" for doubt in result.doubts]
    parent = Parent(
        fit([*blocks, *map(escape, result.plan.data.caveats)]),
        content.provenance(result.plan, winner.trial if winner else None),
        {f"space.{key}": str(dimension) for key, dimension in result.plan.space.items()},
        {"ranking.csv": csv_file(result.trials)},
    )
    if winner:
        params = content.as_params(winner.trial.proposal.params)
        parent.tags["winner"] = f"trial-{winner.trial.number:03}"
        parent.tags |= {f"winner.{key}": value for key, value in params.items()}
        parent.metrics = content.best_metrics(winner.trial, content.key_names(winner.domains))
        parent.files["winner.json"] = json.dumps(result.to_dict()["best"], indent=2).encode()
        parent.answered = True
    return parent


def _of_oracle(result: OracleResult, menu: str) -> Parent:
    answer, settings = result.answer, result.plan.settings
    blocks = [menu, f"**{title_of(result)}.** {counts_line(result.counts)}"]
    if result.findings:
        blocks += ["\n".join(f"- {escape(finding)}" for finding in result.findings)]
    tables = [choice_table(answer), transfer_table(answer, HEADLINE)] if answer else []
    if answer and answer.gates is not None:
        tables.append(gate_table(answer.gates, answer.names))
    if result.recommendation:
        tables.append(recommendation_table(result.recommendation))
    if result.estimates and answer:
        tables.append(estimator_table(result.estimators))
    elif result.estimates and result.design.is_fast:
        tables.append(estimate_table(result.transfer, HEADLINE))
    blocks += map(markdown_table, tables)
    # Tags and not params, which MLflow never lets change.
    asked = content.as_params({k: v for k, v in settings.items() if k.startswith("oracle.")})
    parent = Parent(
        fit(blocks + list(map(escape, result.notes))),
        content.provenance(result.plan, None) | asked | {"kind": "oracle"},
        content.as_params(
            {k: v for k, v in settings.items() if k.startswith(TRIAL_SECTIONS) and v is not None}
        ),
        {"trials.csv": csv_file(result.trials)},
    )
    if answer:
        parent.files |= _tables(answer) | {
            "estimators.csv": csv_file(result.estimators, index=False)
        }
        parent.metrics = _oracle_metrics(answer)
    if result.recommendation:
        parent.files["recommended.csv"] = csv_file(result.recommended)
        parent.metrics["recommended_gain"] = result.recommendation.to_dict()["gain"]
    if result.evidence.seeds:
        parent.files["oracle.json"], parent.answered = json.dumps(result.to_dict()).encode(), True
    return parent


def _of_exhibit(result: ExhibitResult, menu: str) -> Parent:
    tables = [markdown_table(table) for table in (table_of(result), claims_table(result)) if table]
    heading = f"**{escape(result.title)}.** {counts_line(result.counts)}"
    return Parent(
        fit([menu, heading, *tables, *map(escape, result.notes)]),
        content.provenance(result.plan, None) | {"kind": "reproduce", "shows": result.shows},
        params={},
        files=files_of(result),
        answered=not result.untrained,
    )


def _tables(answer: Answer) -> dict[str, bytes]:
    files = {
        "effects.csv": csv_file(answer.effects, index=False),
        "domains.csv": csv_file(answer.domains),
        "subsets.csv": csv_file(answer.subsets, index=False),
    }
    squares = {f"transfer_{name}": of.estimates.mean for name, of in answer.matrices.items()}
    if answer.distances is not None:
        squares["distances"] = answer.distances
    if answer.gates is not None:
        squares["gates"] = answer.gates
    return files | {f"{name}.csv": csv_file(answer.square(v)) for name, v in squares.items()}


def _oracle_metrics(answer: Answer) -> dict[str, float | None]:
    names, transfer = content.key_names(answer.names), answer.transfer.estimates
    metrics: dict[str, Any] = {"detectable": transfer.typically_detectable()}
    if answer.learned:
        metrics["mean_regret"] = answer.learned.regret[1].estimates.mean
        metrics["mean_gain_over_sharing"] = answer.learned.over_sharing[1].estimates.mean
        metrics |= {f"regret/{n}": v for n, v in zip(names, answer.domains.regret, strict=True)}
    if len(names) <= content.MOST_DOMAINS_AS_SERIES:
        for d, j in permutations(range(len(names)), 2):
            metrics[f"transfer/{names[d]}/{names[j]}"] = transfer.mean[d, j]
            if answer.gates is not None:
                metrics[f"gate/{names[d]}/{names[j]}"] = answer.gates[d, j]
    return {key: float(v) for key, v in metrics.items() if v is not None and math.isfinite(v)}
