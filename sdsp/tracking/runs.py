"""A plan's runs in MLflow: finding each again, and writing so that a kill does no harm."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from sdsp.ledger.records import PlanRecord

_PLAN_TAG, _NUMBER_TAG, _REVISION_TAG = "sdsp.plan", "sdsp.number", "sdsp.revision"
_WITHOUT_FILES = " without files"  # after a revision
_FAILED_UPLOADS_IN_A_ROW = 2  # then it is the store that fails, and not one run


class Runs:
    """Each has a key: its trial's number, or a word for the parent."""

    def __init__(self, client: MlflowClient, plan: PlanRecord, experiment: str) -> None:
        self._client, self._plan, self._experiment = client, plan, experiment
        self.upload_error: Exception | None = None
        self._without_files: set[str] = set()
        self._failures_in_a_row = 0
        self._runs: dict[str, Run] = {}
        for run in self._existing_runs():
            self._adopt(run)

    def get(self, key: str) -> Run | None:
        return self._runs.get(key)

    def forget(self, key: str) -> None:
        self._discard(self._runs.pop(key))

    def discard_twins(self) -> None:
        """Databricks's client repeats any request, and so can make a run that nothing ends."""
        for run in list(self._existing_runs(" and attributes.status = 'RUNNING'")):
            own = self._runs.get(run.data.tags[_NUMBER_TAG])
            if own and own.info.run_id != run.info.run_id:
                self._discard(run)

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
            with unless_refused("PERMISSION_DENIED"):  # deleting takes more than writing
                self._client.delete_run(run.info.run_id)

    def _existing_runs(self, condition: str = "") -> Iterator[Run]:
        ours, token = runs_of(self._plan) + condition, None
        while True:
            found = self._client.search_runs(
                [self._experiment], ours, ViewType.ALL, page_token=token
            )
            yield from found
            if not (token := found.token):
                return

    def is_current(self, key: str, revision: str) -> bool:
        """A run that someone deleted in the UI stays deleted."""
        run, revision = self._runs.get(key), self._as_written(key, revision)
        if run and run.data.tags.get(_REVISION_TAG) != revision:
            run = self._runs[key] = self._client.get_run(run.info.run_id)
        return run is not None and (
            run.info.lifecycle_stage == "deleted" or run.data.tags.get(_REVISION_TAG) == revision
        )

    def create(self, key: str, name: str, started: float, tags: dict[str, str]) -> Run:
        tags = tags | {_PLAN_TAG: self._plan.id, _NUMBER_TAG: key}
        run = self._runs[key] = self._client.create_run(
            self._experiment, milliseconds(started), tags, name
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

    def upload(self, key: str, files: Callable[[], dict[str, bytes]]) -> None:
        """Files often go to another store, whose failing must not hold the runs back."""
        self._without_files.add(key)
        if self._failures_in_a_row >= _FAILED_UPLOADS_IN_A_ROW:
            return
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files().items():
                Path(folder, name).write_bytes(data)
            try:
                self._client.log_artifacts(self._runs[key].info.run_id, folder)
            except Exception as error:  # each store's library has its own
                self.upload_error = error
                self._failures_in_a_row += 1
            else:
                self._without_files.remove(key)
                self._failures_in_a_row = 0

    def retry_uploads(self) -> None:
        """Makes the runs that lack their files count as not written."""
        self._without_files.clear()
        self.upload_error, self._failures_in_a_row = None, 0

    def conclude(self, key: str, status: str, ended: float, revision: str) -> None:
        """The revision goes last: until it is there, the run counts as not written."""
        run, revision = self._runs[key], self._as_written(key, revision)
        if status != "RUNNING":
            self._client.set_terminated(run.info.run_id, status, milliseconds(ended))
        elif run.info.status != status:
            self._client.update_run(run.info.run_id, status)
        self._client.set_tag(run.info.run_id, _REVISION_TAG, revision)
        run.data.tags[_REVISION_TAG] = revision

    def _as_written(self, key: str, revision: str) -> str:
        return revision + _WITHOUT_FILES * (key in self._without_files)


def runs_of(plan: PlanRecord) -> str:
    """A filter for a search."""
    return f"tags.`{_PLAN_TAG}` = '{plan.id}'"


@contextmanager
def unless_refused(code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
