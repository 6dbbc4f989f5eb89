"""An oracle as blocks."""

from collections.abc import Iterator

from sdsp.plans.layout import Layout, ParentRun
from sdsp.plans.oracle import text_tables
from sdsp.plans.oracle.design import BRANCHES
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


class OracleLayout(Layout[OracleResult]):
    def title(self) -> str:
        result = self.result
        return (
            f"{self._adjective()} oracle on {result.plan.data.name}: {result.design.domains} "
            f"domains, {count_of(len(result.contrasts.seeds), 'seed')}"
        )

    def _adjective(self) -> str:
        config = self.result.design.config
        return "Joint mask" if config.subsets == "joint" else config.kind.capitalize()

    def body(self) -> Iterator[Block]:
        result, settings = self.result, self.result.plan.settings
        if recommendation := result.recommendation:
            is_shared = not result.contrasts.next_runs.routes  # which its finding says
            yield heading("The recommended model")
            yield Table(text_tables.recommendation_table(recommendation), page_only=is_shared)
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

    def figures(self) -> dict[str, bytes]:
        from sdsp.plans.oracle.figures import estimate_figure, oracle_figures  # slow to import

        tables, branches = self.result.tables, self.result.estimates.get(BRANCHES)
        measured = oracle_figures(tables) if tables else {}
        return measured | ({"estimates.png": estimate_figure(branches)} if branches else {})

    def parent_run(self, domain_keys: list[str]) -> ParentRun:
        return parent_run(self.result, domain_keys)


class FastOracleLayout(OracleLayout):
    def _adjective(self) -> str:
        return "Fast"

    def _estimates(self) -> Iterator[Block]:
        yield Figure("estimates.png")
        if (domains := self.result.design.domains) <= _MOST_DOMAINS_IN_A_TABLE:
            for measure, gains in self.result.estimates[BRANCHES].items():
                is_detail = measure != HEADLINE or domains > _MOST_ESTIMATES_ACROSS
                yield Table(text_tables.estimate_table(gains, measure), page_only=is_detail)


def _choices(tables: OracleTables) -> Iterator[Block]:
    yield Figure("distance_and_transfer.png")
    yield heading("Learned against oracle" if tables.learned else "The best subsets")
    yield Table(text_tables.choice_table(tables))
    yield aside("The oracle set is chosen on validation rows; every score here is on test rows.")
    if tables.learned:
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
