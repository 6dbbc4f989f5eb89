"""Writes a plan into MLflow. Doing it again, or after a kill halfway, gives the same view."""

import hashlib
import json

from mlflow import MlflowClient
from mlflow.entities import Metric, Run

from sdsp.ledger.records import FINAL, PlanRecord, Trial
from sdsp.plans.kind import kind_of
from sdsp.plans.reading import figures_of, layout_of
from sdsp.plans.result import PlanResult
from sdsp.plans.selection_figure import selection_figure
from sdsp.render.html import Section, html_page
from sdsp.render.markdown import markdown_paragraphs
from sdsp.tracking import content, pages
from sdsp.tracking.runs import Runs, milliseconds

_RUN_STATUS = {
    "running": "RUNNING",
    "complete": "FINISHED",
    "pruned": "KILLED",
    "interrupted": "KILLED",
    "diverged": "FAILED",
    "failed": "FAILED",
}
_DESCRIPTION_TAG = "mlflow.note.content"
_PARENT = "parent"
_UPDATES_METRIC = "updates"
_METRICS_BESIDE_PARAMS_AND_TAGS = 800  # a request holds 1,000 in all


class PlanView:
    """A parent run for the plan, and a child run for each trial."""

    def __init__(self, client: MlflowClient, plan: PlanRecord, experiment: str) -> None:
        self._client, self._plan, self._kind = client, plan, kind_of(plan)
        self._figures: dict[str, bytes] = {}
        self._names = content.key_names(plan.data.domains)
        self.runs = Runs(client, plan, experiment)
        if not self.runs.get(_PARENT):
            self.runs.create(_PARENT, plan.name, plan.created, {})
            self.runs.discard_twins()  # before any child names one of them
        parent = self.parent.info.run_id
        client.set_experiment_tag(experiment, *pages.trials_view(self._kind, parent, self._names))
        self.links = {
            "Summary and plots": pages.summary_link(experiment, parent),
            f"All {pages.view_name(self._kind)}": pages.trials_link(experiment, plan),
        }

    @property
    def parent(self) -> Run:
        return self.runs.get(_PARENT)

    def write_trial(self, trial: Trial, with_figure: bool) -> bool:
        """Returns whether there was anything new to write."""
        record, number = trial.record, str(trial.number)
        revision = _digest(record.state, len(record.history), record.started)
        if not record.started or self.runs.is_current(number, revision):
            return False
        if (shown := self.runs.get(number)) and _is_lost(shown, trial):
            self.runs.forget(number)
        identity = {"mlflow.parentRunId": self.parent.info.run_id, "trial": trial.proposal.trial}
        name, own_tags = self._kind.name_of(trial)
        run = self.runs.get(number) or self.runs.create(number, name, record.started, identity)
        *earlier, metrics = self._new_metrics(run, trial)
        for batch in earlier:
            self._client.log_batch(run.info.run_id, batch)
        tags = content.provenance(self._plan, trial) | own_tags | {"state": record.state}
        # MLflow draws a pruned run and a failed one with the same icon.
        tags["mlflow.runName"] = name if record.state == "complete" else f"{name} ({record.state})"
        tags[_DESCRIPTION_TAG] = content.trial_description(trial, self._plan.data)
        self.runs.log(run, metrics, content.as_params(trial.proposal.config), tags)
        if record.finished:
            self.runs.upload(number, lambda: self._trial_files(trial, with_figure))
        last_sign = record.finished or (
            record.history[-1].time if record.history else record.started
        )
        self.runs.conclude(number, _RUN_STATUS[record.state], last_sign, revision)
        return True

    def write_plan(self, result: PlanResult, running: bool, figures: bool) -> None:
        states = [(trial.record.state, trial.record.finished) for trial in result.records]
        # Seed noise can come from other plans, and an oracle's settings can change its verdicts.
        launches = [plan.launched for plan in result.ledger.plans()]
        revision = _digest(states, running, figures, launches)
        if self.runs.is_current(_PARENT, revision):
            return
        layout = layout_of(result)
        blocks, parent = layout.blocks(), layout.parent_run(self._names)
        ends = [trial.record.finished for trial in result.records if trial.record.finished]
        ended = max(ends, default=self._plan.created)
        if figures or not self._figures:
            self._figures = figures_of(result)
            parent.files |= self._figures
        page = html_page([Section(self._plan.name, blocks, self._figures)])
        menu = " · ".join(f"[{label}]({link})" for label, link in self.links.items())
        tags = content.provenance(result.plan, parent.winner) | content.as_params(parent.tags)
        tags[_DESCRIPTION_TAG] = content.description([menu, *markdown_paragraphs(blocks)])
        if parent.winner:
            parent.metrics |= content.best_metrics(parent.winner, self._names)
        metrics = self._changed(parent.metrics, ended)
        self.runs.log(self.parent, metrics, content.as_params(parent.params), tags)
        self.runs.upload(_PARENT, lambda: parent.files | {pages.SUMMARY_FILE: page.encode()})
        ending = "FINISHED" if parent.succeeded else "FAILED"
        ending = "KILLED" if result.counts["interrupted"] else ending
        self.runs.conclude(_PARENT, "RUNNING" if running else ending, ended, revision)

    def tidy(self, result: PlanResult) -> None:
        """Remove the runs of trials that only an earlier launch asked for, and any twins."""
        wanted = {trial.number for trial in result.records}
        # Only those in this ledger: another head may have taken over, and added later trials.
        for trial in result.ledger.trials(self._plan.name):
            run = self.runs.get(str(trial.number))
            if run and trial.number not in wanted and run.info.lifecycle_stage != "deleted":
                self.runs.forget(str(trial.number))
        self.runs.discard_twins()

    def _new_metrics(self, run: Run, trial: Trial) -> list[list[Metric]]:
        """In batches of whole steps that fit one request, so that a kill leaves no step half."""
        shown, record = run.data.metrics, trial.record
        # A trial that goes back to its checkpoint repeats steps that are already there.
        logged, steps = int(shown.get(content.STEP_METRIC, 0)), []
        for step, point in enumerate(record.history[logged:], start=logged + 1):
            values = content.point_metrics(point, self._names) | {content.STEP_METRIC: step}
            steps.append(_metrics(values, point.time, step))
        best = content.best_metrics(trial, self._names)
        unknown = {key: value for key, value in best.items() if shown.get(key) != value}
        batches: list[list[Metric]] = [[]]
        for metrics in [*steps, _metrics(unknown, record.finished or 0, 0)]:
            if len(batches[-1]) + len(metrics) > _METRICS_BESIDE_PARAMS_AND_TAGS:
                batches.append([])
            batches[-1] += metrics
        return batches

    def _changed(self, values: dict[str, float | None], time: float) -> list[Metric]:
        """MLflow shows the value at the highest step, so new values need a higher one."""
        shown = self.parent.data.metrics
        if all(value is None or shown.get(key) == value for key, value in values.items()):
            return []
        step = int(shown.get(_UPDATES_METRIC, 0)) + 1
        return _metrics(values | {_UPDATES_METRIC: step}, time, step)

    def _trial_files(self, trial: Trial, with_figure: bool) -> dict[str, bytes]:
        files = {"error.txt": trial.record.error.encode()} if trial.record.error else {}
        if trial.record.history and with_figure:
            files["selection.png"] = selection_figure(trial.record, self._plan.data.domains)
        if trial.record.history:
            files["selection.json"] = content.matrices_file(trial, self._plan.data.domains)
        return files


def _is_lost(run: Run, trial: Trial) -> bool:
    """Whether it shows a config or an ending that a dead head had not yet sent to its bucket."""
    tags: dict[str, str] = run.data.tags
    other_ending = tags.get("state") in FINAL and tags["state"] != trial.record.state
    return other_ending or tags.get("trial", trial.proposal.trial) != trial.proposal.trial


def _metrics(values: dict[str, float | None], time: float, step: int) -> list[Metric]:
    return [Metric(key, v, milliseconds(time), step) for key, v in values.items() if v is not None]


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]
