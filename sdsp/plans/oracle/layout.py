"""An oracle as blocks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sdsp.plans.layout import Layout, ParentRun
from sdsp.plans.oracle import text_tables
from sdsp.plans.oracle.parent_run import parent_run
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.trial_layout import gate_table
from sdsp.render.blocks import Block, Figure, Table, aside, heading
from sdsp.render.text import settings_line
from sdsp.wording import count_of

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
_MOST_DOMAINS_ACROSS, _MOST_ESTIMATES_ACROSS = 4, 10  # in a terminal
_MOST_DOMAINS_IN_A_TABLE, _MOST_ROWS = 20, 40
_ABOUT_REGRET = (
    "Learned AUC is the oracle's measure of each seed's learned set, and regret is oracle AUC "
    "minus learned AUC. A set is reachable if it is a domain and its nearest neighbours."
)
_ABOUT_MEASURES = (
    "Leave-one-out is what a source adds to all the others, pairwise is what it adds to the domain "
    "alone, and Shapley is the mean over every order of joining."
)
_ABOUT_VERDICTS = (
    "Each ± is a 95% interval over seeds and users. Verdicts hold the false discovery rate in "
    "each matrix to {rate:g}, so an interval can exclude zero and still be undecided. Negligible "
    "means surely inside ±{margin:g}."
)
_MANY_TESTS = (
    "Verdicts allow for the number of domains that are tested, so an interval can exclude zero and "
    "still be undecided."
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


class OracleLayout(Layout[OracleResult]):
    def title(self) -> str:
        result = self.result
        return (
            f"{self._adjective()} oracle on {result.plan.data.name}: {result.design.domains} "
            f"domains, {count_of(len(result.contrasts.seeds), 'seed')}"
        )

    def _adjective(self) -> str:
        config = self.result.design.config
        if self.result.design.is_estimated:
            return "Fast"
        return "Joint mask" if config.subsets == "joint" else config.kind.capitalize()

    def body(self) -> Iterator[Block]:
        result, settings = self.result, self.result.plan.settings
        if gains := result.sharing_gains:
            yield heading("Shared or alone")
            yield Figure("sharing.png")
            yield Table(text_tables.sharing_table(gains, result.grouping), most=_MOST_ROWS)
            yield aside(f"{_about_rows(result)} {_MANY_TESTS}")
        if recommendation := result.recommendation:
            is_shared = not recommendation.routes  # which its finding says
            yield heading("The recommended model")
            yield Table(
                text_tables.recommendation_table(recommendation), _MOST_ROWS, page_only=is_shared
            )
        if result.tables:
            yield from _choices(result.tables)
            yield from _transfer(result.tables)
        if result.estimates:
            yield heading("Cheap estimates of transfer")
            yield from self._estimates()
        shown = {key: settings[key] for key in _SHOWN_SETTINGS if settings.get(key) is not None}
        yield aside(f"Settings: {settings_line(shown)}.")

    def _estimates(self) -> Iterator[Block]:
        if self.result.tables:
            scores = self.result.estimators
            yield Table(text_tables.estimator_table(scores), page_only=scores.spearman.isna().all())
            yield aside(_ABOUT_ESTIMATORS)
        yield Figure("estimates.png")
        domains = self.result.design.domains
        if not self.result.tables and domains <= _MOST_DOMAINS_IN_A_TABLE:
            for measure, gains in self._estimate.items():
                is_detail = measure != HEADLINE or domains > _MOST_ESTIMATES_ACROSS
                yield Table(text_tables.estimate_table(gains, measure), page_only=is_detail)

    @property
    def _estimate(self) -> dict[str, pd.DataFrame]:
        """Of an earlier release's several, only its branches were in AUC."""
        each = self.result.estimates
        return each.get("swaps") or each.get("branches", {})

    def figures(self) -> dict[str, bytes]:
        from sdsp.plans.oracle import figures  # slow to import

        result = self.result
        found = figures.oracle_figures(result.tables) if result.tables else {}
        if result.sharing_gains:
            found["sharing.png"] = figures.sharing_figure(result.sharing, result.plan.task.label)
        if self._estimate:
            distances = None if result.tables else result.learned_distances
            order = np.argsort(result.grouping.numbers, kind="stable") if result.grouping else None
            found["estimates.png"] = figures.estimate_figure(self._estimate, distances, order)
        return found

    def parent_run(self, domain_keys: list[str]) -> ParentRun:
        return parent_run(self.result, domain_keys)


def _about_rows(result: OracleResult) -> str:
    if not (folds := result.design.config.folds):
        return "Every seed is judged on the test rows."
    return (
        f"The seeds take turns over {folds} folds of the training and validation rows, which give "
        "every gain and choice. Only the recommended model's gain is on the test rows."
    )


def _choices(tables: OracleTables) -> Iterator[Block]:
    yield Figure("distance_and_transfer.png")
    yield heading("Learned against oracle" if tables.learned else "The best subsets")
    yield Table(text_tables.choice_table(tables))
    yield aside("No score here is on rows that chose the oracle set.")
    if tables.design.has_regret:
        yield aside(_ABOUT_REGRET)
    yield Figure("masks.png")
    yield heading("Against sharing everything")
    yield Table(text_tables.baseline_table(tables), page_only=True)
    if len(tables.agreement):
        yield heading("Pairs of sources ranked as the oracle ranks them")
        yield Table(text_tables.agreement_table(tables), page_only=True)


def _transfer(tables: OracleTables) -> Iterator[Block]:
    config, is_wide = tables.design.config, len(tables.names) > _MOST_DOMAINS_ACROSS
    yield heading("Transfer")
    yield aside(f"{_ABOUT_MEASURES} {_WHAT_IS_LEFT_OUT[config.kind]}")
    yield aside(_ABOUT_VERDICTS.format(rate=config.false_discovery_rate, margin=config.margin))
    yield Figure("other_measures.png")
    if len(tables.names) <= _MOST_DOMAINS_IN_A_TABLE:
        for measure in tables.matrices:
            is_detail = is_wide or measure != HEADLINE
            yield Table(text_tables.transfer_table(tables, measure), page_only=is_detail)
        if tables.gates is not None:
            yield Table(gate_table(tables.gates, tables.names), page_only=is_wide)
