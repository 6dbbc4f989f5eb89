"""Writes a plan into MLflow. Doing it again, or after a kill halfway, gives the same view."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag, ViewType

from sdsp.analysis.reading import AnyResult
from sdsp.config import CHOOSING
from sdsp.report.page import figures_of, page
from sdsp.report.selection_figure import selection_figure
from sdsp.sweep.design import Run as OracleRun
from sdsp.sweep.records import PlanRecord, Trial
from sdsp.tracking import content, pages
from sdsp.tracking.parent import parent_of

_RUN_STATUS = {
    "running": "RUNNING",
    "complete": "FINISHED",
    "pruned": "KILLED",
    "interrupted": "KILLED",
    "diverged": "FAILED",
    "failed": "FAILED",
}
_PLAN_TAG, _NUMBER_TAG, _REVISION_TAG = "sdsp.plan", "sdsp.number", "sdsp.revision"
_DESCRIPTION_TAG = "mlflow.note.content"
_PARENT = "parent"
_UPDATES_METRIC = "updates"


class PlanView:
    """A parent run for the plan, and a child run for each trial."""

    def __init__(self, client: MlflowClient, plan: PlanRecord, artifacts: str | None) -> None:
        self._client, self._plan = client, plan
        self._figures: dict[str, bytes] = {}
        self._names = content.key_names(plan.data.domains)
        self.experiment = _experiment(client, f"sdsp-{plan.data.name}", artifacts)
        self._runs = {run.data.tags[_NUMBER_TAG]: run for run in self._existing_runs()}
        if _PARENT not in self._runs:
            self._create(_PARENT, plan.name, plan.created, {})
        parent = self.parent.info.run_id
        client.set_experiment_tag(self.experiment, *pages.trials_view(plan, parent, self._names))
        self.links = {
            "Summary and plots": pages.summary_link(self.experiment, parent),
            f"All {pages.view_name(plan)}": pages.trials_link(self.experiment, plan),
        }

    @property
    def parent(self) -> Run:
        return self._runs[_PARENT]

    def write_trial(self, trial: Trial) -> bool:
        """Returns whether there was anything new to write."""
        record, number = trial.record, str(trial.number)
        revision = _digest(record.state, len(record.history), record.started)
        if not record.started or self._is_current(number, revision):
            return False
        parent_tag = {"mlflow.parentRunId": self.parent.info.run_id}
        name, labels = f"trial-{trial.number:03}", {}
        if self._plan.kind == "oracle":
            domains = self._plan.data.domains
            part = OracleRun.of(trial.proposal.config, domains)
            name, labels = part.name(domains), part.labels(domains)
        run = self._runs.get(number) or self._create(number, name, record.started, parent_tag)
        # A trial that starts over repeats steps that are already there.
        logged = int(run.data.metrics.get(content.STEP_METRIC, 0))
        metrics = []
        for step, point in enumerate(record.history[logged:], start=logged + 1):
            values = content.point_metrics(point, self._names) | {content.STEP_METRIC: step}
            metrics += _metrics(values, point.time, step)
        metrics += _metrics(content.best_metrics(trial, self._names), record.finished or 0, 0)
        tags = (
            content.provenance(self._plan, trial)
            | labels
            | {
                # MLflow draws a pruned run and a failed one with the same icon.
                "mlflow.runName": name
                if record.state == "complete"
                else f"{name} ({record.state})",
                "state": record.state,
                "trial": trial.proposal.trial,
                _DESCRIPTION_TAG: content.trial_description(trial, self._plan.data.domains),
            }
        )
        self._log(run, metrics, content.as_params(trial.proposal.config), tags)
        if record.finished:
            self._upload(run, self._trial_files(trial))
        last_sign = record.finished or (
            record.history[-1].time if record.history else record.started
        )
        self._conclude(number, _RUN_STATUS[record.state], last_sign, revision)
        return True

    def write_plan(self, result: AnyResult, running: bool, figures: bool) -> None:
        states = [(trial.record.state, trial.record.finished) for trial in result.records]
        # Seed noise can come from other plans, and an oracle's settings can change its verdicts.
        launches = [plan.launched for plan in result.ledger.plans()]
        revision = _digest(states, running, figures, launches)
        if self._is_current(_PARENT, revision):
            return
        parent = parent_of(result, self.links)
        ends = [trial.record.finished for trial in result.records if trial.record.finished]
        ended = max(ends, default=self._plan.created)
        if figures or not self._figures:
            self._figures = figures_of(result)
            parent.files |= self._figures
        parent.files[pages.SUMMARY_FILE] = page([(result, self._figures)]).encode()
        tags = parent.tags | {_DESCRIPTION_TAG: parent.description}
        self._log(self.parent, self._changed(parent.metrics, ended), parent.params, tags)
        self._upload(self.parent, parent.files)
        ending = "FINISHED" if parent.answered else "FAILED"
        ending = "KILLED" if result.counts["interrupted"] else ending
        self._conclude(_PARENT, "RUNNING" if running else ending, ended, revision)

    def _changed(self, values: dict[str, float | None], time: float) -> list[Metric]:
        """MLflow shows the value at the highest step, so new values need a higher one."""
        shown = self.parent.data.metrics
        if all(value is None or shown.get(key) == value for key, value in values.items()):
            return []
        step = int(shown.get(_UPDATES_METRIC, 0)) + 1
        return _metrics(values | {_UPDATES_METRIC: step}, time, step)

    def _trial_files(self, trial: Trial) -> dict[str, bytes]:
        files = {"error.txt": trial.record.error.encode()} if trial.record.error else {}
        # An oracle's many fixed masks are not worth a picture each.
        chooses = trial.proposal.config["selection.method"] in CHOOSING
        if trial.record.history and (chooses or self._plan.kind != "oracle"):
            files["selection.png"] = selection_figure(trial.record, self._plan.data.domains)
        if trial.record.history:
            files["selection.json"] = content.matrices_file(trial, self._plan.data.domains)
        return files

    def _existing_runs(self) -> Iterator[Run]:
        ours, token = f"tags.`{_PLAN_TAG}` = '{self._plan.id}'", None
        while True:
            found = self._client.search_runs(
                [self.experiment], ours, ViewType.ALL, page_token=token
            )
            yield from found
            if not (token := found.token):
                return

    def _is_current(self, key: str, revision: str) -> bool:
        """A run that someone deleted in the UI stays deleted."""
        run = self._runs.get(key)
        if run and run.data.tags.get(_REVISION_TAG) != revision:
            run = self._runs[key] = self._client.get_run(run.info.run_id)
        return run is not None and (
            run.info.lifecycle_stage == "deleted" or run.data.tags.get(_REVISION_TAG) == revision
        )

    def _create(self, key: str, name: str, started: float, tags: dict[str, str]) -> Run:
        tags = tags | {_PLAN_TAG: self._plan.id, _NUMBER_TAG: key}
        run = self._runs[key] = self._client.create_run(self.experiment, _ms(started), tags, name)
        return run

    def _log(
        self, run: Run, metrics: list[Metric], params: dict[str, str], tags: dict[str, str]
    ) -> None:
        if not (run.inputs and run.inputs.dataset_inputs):
            data = self._plan.data
            profile = json.dumps({"domains": data.domains, "rows": data.rows})
            dataset = Dataset(data.name, data.fingerprint, "code", "{}", profile=profile)
            self._client.log_inputs(run.info.run_id, [DatasetInput(dataset)])
        self._client.log_batch(
            run.info.run_id,
            metrics,
            [Param(*item) for item in params.items() if item[0] not in run.data.params],
            [RunTag(*item) for item in tags.items() if run.data.tags.get(item[0]) != item[1]],
        )

    def _upload(self, run: Run, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            self._client.log_artifacts(run.info.run_id, folder)

    def _conclude(self, key: str, status: str, ended: float, revision: str) -> None:
        """The revision goes last: until it is there, the run counts as not written."""
        run = self._runs[key]
        if status != "RUNNING":
            self._client.set_terminated(run.info.run_id, status, _ms(ended))
        elif run.info.status != status:
            self._client.update_run(run.info.run_id, status)
        self._client.set_tag(run.info.run_id, _REVISION_TAG, revision)
        run.data.tags[_REVISION_TAG] = revision


def _experiment(client: MlflowClient, name: str, artifacts: str | None) -> str:
    if experiment := client.get_experiment_by_name(name):
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)
    # Without its kind, the UI opens on tracing pages that have nothing to show.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    return str(client.create_experiment(name, artifacts, tags))


def _metrics(values: dict[str, float | None], time: float, step: int) -> list[Metric]:
    return [Metric(key, v, _ms(time), step) for key, v in values.items() if v is not None]


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
