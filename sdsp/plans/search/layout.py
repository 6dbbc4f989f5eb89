"""A search, or a single training, as blocks."""

import json
from collections.abc import Iterator

from sdsp.plans.layout import Layout, ParentRun
from sdsp.plans.search.result import Result
from sdsp.plans.search.standings_layout import standings_blocks, standings_metrics
from sdsp.plans.trial_layout import trial_blocks
from sdsp.render.blocks import Block, Figure, Table, Text, TextTable, heading
from sdsp.render.spreadsheet import csv_file
from sdsp.render.text import score, setting_name, setting_value

_SELECTION = "winner_selection.png"


class TrainingLayout(Layout[Result]):
    def title(self) -> str:
        result = self.result
        if not (winner := result.winner):
            return "No trial is complete"
        metric, outcome = result.plan.headline, winner.outcome
        validation, test = outcome.validation.overall[metric], outcome.test.overall[metric]
        ranked_by = f"validation {result.measure} {score(winner.trial.objective)}, "
        objective = result.plan.objective
        is_another = objective.name != metric and result.measure == objective.label
        return (
            f"{self._subject(winner.trial.number)}, {ranked_by * is_another}"
            f"validation {result.plan.task.label_of(metric)} {score(validation)}, "
            f"test {score(test)}"
        )

    def _subject(self, winner: int) -> str:
        return "Trained"

    def body(self) -> Iterator[Block]:
        winner = self.result.winner
        yield from trial_blocks(winner) if winner else [Table(_ranking_table(self.result, 1))]
        yield Figure(_SELECTION)

    def figures(self) -> dict[str, bytes]:
        from sdsp.plans.selection_figure import selection_figure  # the terminal needs none

        winner = self.result.winner
        return {_SELECTION: selection_figure(winner.trial.record, winner.domains)} if winner else {}

    def parent_run(self, domain_keys: list[str]) -> ParentRun:
        result = self.result
        run = ParentRun(bool(result.winner), {"ranking.csv": csv_file(result.trials)})
        run.params = {f"space.{key}": str(values) for key, values in result.plan.space.items()}
        if result.winner:
            run.winner = trial = result.winner.trial
            run.tags = {"winner": f"trial-{trial.number:03}"}
            run.tags |= {f"winner.{key}": value for key, value in trial.proposal.params.items()}
            run.files["winner.json"] = json.dumps(result.to_dict()["best"], indent=2).encode()
        if result.compared:
            run.metrics = standings_metrics(result.compared)
            run.files["baselines.csv"] = csv_file(result.baselines, index=False)
        return run


class SearchLayout(TrainingLayout):
    def _subject(self, winner: int) -> str:
        unfinished = self.result.counts["running"] + self.result.counts["interrupted"]
        return f"{'Best so far' if unfinished else 'Winner'}: trial {winner}"

    def body(self) -> Iterator[Block]:
        result = self.result
        if winner := result.winner:
            params = winner.trial.proposal.params
            if params:
                yield Text(" ".join(f"{key}={setting_value(v)}" for key, v in params.items()))
            yield from trial_blocks(winner)
        if result.compared:
            yield from standings_blocks(result.compared)
        yield heading("Ranking")
        yield Table(_ranking_table(result, 10), most=5)
        if result.final:
            yield Table(_finalist_table(result))
        if winner:
            by_setting = f"{result.plan.task.main_metric}_by_setting.png"
            yield heading("Figures")
            yield from map(Figure, ["history.png", "importance.png", by_setting, _SELECTION])

    def figures(self) -> dict[str, bytes]:
        from sdsp.plans.search.figures import search_figures

        return search_figures(self.result) | super().figures() if self.result.winner else {}


def _ranking_table(result: Result, most: int) -> TextTable:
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


def _finalist_table(result: Result) -> TextTable:
    return [["finalist", f"mean val. {result.measure}", "by seed"]] + [
        [f"trial {own.trial.number}", score(own.mean), " ".join(map(score, own.objectives))]
        for own in result.final
    ]
