"""Results on one HTML page that needs no other file: the report, and MLflow's summary."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import jinja2

from sdsp.plans.oracle.figures import estimate_figure, oracle_figures
from sdsp.plans.oracle.layout import (
    agreement_table,
    baseline_table,
    choice_table,
    estimate_table,
    estimator_table,
    oracle_settings,
    recommendation_table,
    transfer_table,
)
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.tables import Answer
from sdsp.plans.paper.files import caption_of, pictures_of
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.tables import claims_table, table_of
from sdsp.plans.reading import AnyResult
from sdsp.plans.search.figures import search_figures
from sdsp.plans.search.result import Result
from sdsp.plans.selection_figure import selection_figure
from sdsp.plans.tables import (
    distance_table,
    domain_table,
    finalist_table,
    gate_table,
    ranking_table,
    title_of,
    winner_line,
)
from sdsp.render.text import counts_line, printable, settings_line

Figures = dict[str, bytes]
Block = tuple[Literal["title", "heading", "text", "aside", "note", "list", "table", "figure"], Any]

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("sdsp.render", "."), autoescape=True)
_MOST_DOMAINS_IN_A_TABLE = 20
_ABOUT_REGRET = (
    "Learned AUC is the oracle's measure of each seed's learned set, and regret is oracle AUC "
    "minus learned AUC. A set is reachable if it is a domain and its nearest neighbours."
)
_ABOUT_MEASURES = (
    "Leave-one-out is what a source adds to all the others, pairwise is what it adds to the domain "
    "alone, and Shapley is the mean over every order of joining."
)
_ABOUT_VERDICTS = (
    "Each ± is a 95% interval over seeds and test users. Verdicts hold the false discovery rate in "
    "each matrix to {rate:g}, so an interval can exclude zero and still be undecided. Negligible "
    "means surely inside ±{margin:g}."
)
_ABOUT_ESTIMATORS = (
    "Each correlation is with the measured gains that are called helpful, harmful or negligible, "
    "and means little under ten of them. Cost is a share of the time that the leave-one-out and "
    "pairwise trainings took. The size rule ranks by the source's rows over the domain's."
)
_WHAT_IS_LEFT_OUT = {
    "data": "To leave a source out, its rows are removed and the model is trained anew.",
    "mask": "To leave a source out, its experts are masked from the first step; its rows still "
    "train the shared embeddings.",
}


def figures_of(result: AnyResult) -> Figures:
    """PNG files by name."""
    if isinstance(result, OracleResult):
        measured = oracle_figures(result.answer) if result.answer else {}
        branches = result.estimates.get("branches")
        return measured | ({"estimates.png": estimate_figure(branches)} if branches else {})
    if isinstance(result, ExhibitResult):
        return pictures_of(result)
    if not result.winner:
        return {}
    picture = selection_figure(result.winner.trial.record, result.plan.data.domains)
    searched = search_figures(result) if result.plan.kind == "search" else {}
    return searched | {"winner_selection.png": picture}


def page(parts: Sequence[tuple[AnyResult, Figures]]) -> str:
    sections = []
    for result, figures in parts:
        drawn: dict[str, Block] = {
            name: ("figure", (name.removesuffix(".png").replace("_", " "), b64encode(png).decode()))
            for name, png in figures.items()
        }
        match result:
            case OracleResult():
                blocks = _oracle(result, drawn)
            case ExhibitResult():
                blocks = _exhibit(result, drawn)
            case _:
                blocks = _search(result, drawn)
        sections.append({"plan": result.plan.name, "blocks": list(blocks)})
    return _TEMPLATES.get_template("page.html").render(sections=sections, printable=printable)


def _search(result: Result, figures: dict[str, Block]) -> Iterator[Block]:
    winner = result.winner
    yield "title", title_of(result)
    yield "list", result.findings
    if winner:
        yield "text", settings_line(winner.trial.proposal.params)
        yield "text", winner_line(winner)
        yield "table", domain_table(winner)
    yield from (("note", note) for note in result.notes)
    yield "heading", f"Ranking: {counts_line(result.counts)}"
    yield "table", ranking_table(result, most=10)
    if result.final:
        yield "table", finalist_table(result)
    if winner and winner.distances:
        yield "heading", "The winner's distances"
        yield "table", distance_table(winner)
    if winner and (gates := winner.outcome.validation.gates):
        yield "heading", "The winner's gates"
        yield "table", gate_table(gates, winner.domains)
    if figures:
        yield "heading", "Figures"
    yield from figures.values()


def _exhibit(result: ExhibitResult, figures: dict[str, Block]) -> Iterator[Block]:
    yield "title", result.title
    yield from (("note", note) for note in result.notes)
    yield from figures.values()
    yield "table", table_of(result)
    yield "aside", caption_of(result)
    yield "table", claims_table(result)


def _oracle(result: OracleResult, figures: dict[str, Block]) -> Iterator[Block]:
    yield "title", title_of(result)
    yield "list", result.findings
    yield from (("note", note) for note in result.notes)
    if result.recommendation:
        yield "heading", "The recommended model"
        yield "table", recommendation_table(result.recommendation)
    if result.answer:
        yield from _answer(result.answer, figures)
    if result.estimates:
        yield from _estimates(result, figures)
    yield "aside", f"Trainings: {counts_line(result.counts)}. Settings: {oracle_settings(result)}."


def _estimates(result: OracleResult, figures: dict[str, Block]) -> Iterator[Block]:
    yield "heading", "Cheap estimates of transfer"
    if result.answer:
        yield "table", estimator_table(result.estimators)
        yield "aside", _ABOUT_ESTIMATORS
    if "estimates.png" in figures:
        yield figures["estimates.png"]
    if result.design.is_fast and result.design.domains <= _MOST_DOMAINS_IN_A_TABLE:
        for measure, gains in result.estimates["branches"].items():
            yield "table", estimate_table(gains, measure)


def _answer(answer: Answer, figures: dict[str, Block]) -> Iterator[Block]:
    def figure(name: str) -> list[Block]:
        return [figures[name]] if name in figures else []

    config = answer.design.config
    yield from figure("distance_and_transfer.png")
    yield "heading", "Learned against oracle" if answer.learned else "The best subsets"
    yield "table", choice_table(answer)
    yield "aside", "The oracle set is chosen on validation rows; every score here is on test rows."
    if answer.learned:
        yield "aside", _ABOUT_REGRET
    yield from figure("masks.png")
    yield "heading", "Against sharing everything"
    yield "table", baseline_table(answer)
    if len(answer.agreement):
        yield "heading", "Pairs of sources ranked as the oracle ranks them"
        yield "table", agreement_table(answer)
    yield "heading", "Transfer"
    yield "aside", f"{_ABOUT_MEASURES} {_WHAT_IS_LEFT_OUT[config.kind]}"
    yield "aside", _ABOUT_VERDICTS.format(rate=config.false_discovery_rate, margin=config.margin)
    yield from figure("other_measures.png")
    if len(answer.names) <= _MOST_DOMAINS_IN_A_TABLE:
        yield from (("table", transfer_table(answer, measure)) for measure in answer.matrices)
        if answer.gates is not None:
            yield "table", gate_table(answer.gates, answer.names)
