"""A plan's runs in MLflow: finding each again, and writing so that a kill does no harm."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag, ViewType

from sdsp.sweep.records import PlanRecord

_PLAN_TAG, _NUMBER_TAG, _REVISION_TAG = "sdsp.plan", "sdsp.number", "sdsp.revision"


class Runs:
    """Each has a key: its trial's number, or a word for the parent."""

    def __init__(self, client: MlflowClient, plan: PlanRecord, artifacts: str | None) -> None:
        self._client, self._plan = client, plan
        self.experiment = _experiment(client, f"sdsp-{plan.data.name}", artifacts)
        self._runs: dict[str, Run] = {}
        for run in self._existing_runs():
            self._adopt(run)

    def get(self, key: str) -> Run | None:
        return self._runs.get(key)

    def forget(self, key: str) -> None:
        self._discard(self._runs.pop(key))

    def _adopt(self, run: Run) -> None:
        """A request that timed out may have made a run after all. The one written to stays."""
        key = run.data.tags[_NUMBER_TAG]
        if twin := self._runs.get(key):
            twin, run = sorted([twin, run], key=lambda one: len(one.data.tags))
            self._discard(twin)
        self._runs[key] = run

    def _discard(self, run: Run) -> None:
        if run.info.lifecycle_stage != "deleted":
            self._client.set_terminated(run.info.run_id, "KILLED")
            self._client.delete_tag(run.info.run_id, _PLAN_TAG)
            self._client.delete_run(run.info.run_id)

    def _existing_runs(self) -> Iterator[Run]:
        ours, token = f"tags.`{_PLAN_TAG}` = '{self._plan.id}'", None
        while True:
            found = self._client.search_runs(
                [self.experiment], ours, ViewType.ALL, page_token=token
            )
            yield from found
            if not (token := found.token):
                return

    def is_current(self, key: str, revision: str) -> bool:
        """A run that someone deleted in the UI stays deleted."""
        run = self._runs.get(key)
        if run and run.data.tags.get(_REVISION_TAG) != revision:
            run = self._runs[key] = self._client.get_run(run.info.run_id)
        return run is not None and (
            run.info.lifecycle_stage == "deleted" or run.data.tags.get(_REVISION_TAG) == revision
        )

    def create(self, key: str, name: str, started: float, tags: dict[str, str]) -> Run:
        tags = tags | {_PLAN_TAG: self._plan.id, _NUMBER_TAG: key}
        run = self._runs[key] = self._client.create_run(
            self.experiment, milliseconds(started), tags, name
        )
        return run

    def log(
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

    def upload(self, run: Run, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            self._client.log_artifacts(run.info.run_id, folder)

    def conclude(self, key: str, status: str, ended: float, revision: str) -> None:
        """The revision goes last: until it is there, the run counts as not written."""
        run = self._runs[key]
        if status != "RUNNING":
            self._client.set_terminated(run.info.run_id, status, milliseconds(ended))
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


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
