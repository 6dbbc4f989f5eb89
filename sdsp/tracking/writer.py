"""The process that keeps MLflow up with the ledger. `sdsp.tracking.launcher` starts it.

It reads a request from standard input and follows the ledger until that input closes, which also
happens when the driver is killed. Then it writes once more. It answers in lines of JSON.
"""

import json
import logging
import math
import os
import sys
import threading
import time
import uuid
from contextlib import suppress

from filelock import FileLock
from mlflow import MlflowClient

from sdsp.errors import without_passwords
from sdsp.files import write_atomically
from sdsp.ledger.ledger import Ledger
from sdsp.plans.kind import kind_of
from sdsp.plans.reading import read_result
from sdsp.plans.result import PlanResult
from sdsp.tracking.content import trials_with_figures
from sdsp.tracking.empty_store import empty_store
from sdsp.tracking.experiment import experiment_for, experiment_holding
from sdsp.tracking.location import (
    ARTIFACT_FOLDER,
    LOCAL_URI,
    STORE_FILE,
    follow_moved_folder,
)
from sdsp.tracking.view import PlanView

_POLL_SECONDS = 2
_LIVE_CURVE_SECONDS = 15
_LIVE_FIGURE_SECONDS = 120
_REST_PER_SUMMARY = 30  # times as long as it took to write, which grows with the plan
_PATIENCE_SECONDS = 20  # at the end, with a store that has answered and now does not


class Writer:
    def __init__(self, ledger: Ledger, plan: str, uri: str | None) -> None:
        self._ledger, self._plan, self._uri = ledger, plan, uri
        self._view: PlanView | None = None
        self._result: PlanResult | None = None
        self._identity = uuid.uuid4().hex
        self._curves_due: dict[int, float] = {}
        self.answered = 0.0  # when the store last took something
        self._written: set[tuple[int, str]] = set()
        self._summary_due = 0.0
        self._figures_due = time.time() + _LIVE_FIGURE_SECONDS

    def write(self, final: bool) -> Exception | None:
        """Returns why some runs lack their files, if any do."""
        # `sdsp ui`, or the writer of a killed launch, can be at work on the same store.
        with FileLock(self._ledger.folder / "mlflow.lock"):
            result = (
                self._result.refreshed() if self._result else read_result(self._ledger, self._plan)
            )
            self._result = result
            view, self._view = self._view, None  # after an error, start afresh
            if self._take_turn() or view is None:
                view = self._open(result)
            self._write(view, result, final)
            self._view = view
        self.answered = time.time()
        _answer(links=view.links)
        return view.runs.upload_error

    def _take_turn(self) -> bool:
        """Whether another writer came between, and may have made runs unknown to this one."""
        turn = self._ledger.folder / "mlflow.writer"
        interrupted = not turn.exists() or turn.read_text() != self._identity
        if interrupted:
            turn.write_text(self._identity)
        return interrupted

    def _write(self, view: PlanView, result: PlanResult, final: bool) -> None:
        """While trials train, the costly parts are paced so as not to take their cores."""
        now, with_figures = time.time(), trials_with_figures(result)
        figures = final or now >= self._figures_due
        if figures:
            view.runs.retry_uploads()
        for trial in result.records:
            due = self._curves_due.get(trial.number, trial.record.started + _LIVE_CURVE_SECONDS)
            wanted = final or trial.record.state != "running" or now >= due
            if wanted and view.write_trial(trial, trial.number in with_figures):
                self._curves_due[trial.number] = now + _LIVE_CURVE_SECONDS
                _answer(written=trial.number)
                # A run that lacks its files is written again and again, which is no progress.
                if (step := (trial.number, trial.record.state)) not in self._written:
                    self._written.add(step)
                    self.answered = time.time()
        if final:
            view.tidy(result)
        running, began = not final or result.counts["running"] > 0, time.time()
        if figures:
            view.write_plan(result, running, figures)
            self._figures_due = now + _LIVE_FIGURE_SECONDS
        elif kind_of(result.plan).has_cheap_summary and now >= self._summary_due:
            view.write_plan(result, running, figures)
            self._summary_due = min(
                began + _REST_PER_SUMMARY * (time.time() - began), self._figures_due
            )

    def _open(self, result: PlanResult) -> PlanView:
        if self._uri:
            client = MlflowClient(self._uri)
            experiment = experiment_for(client, result.plan, artifacts=None)
        else:
            client, artifacts = self._own_store(), (self._ledger.folder / ARTIFACT_FOLDER).as_uri()
            # Or `sdsp ui` in another shell would build the plan a second time.
            held = experiment_holding(client, result.plan)
            experiment = held or experiment_for(client, result.plan, artifacts)
        if experiment.note:
            _answer(note=experiment.note)
        self.answered = self.answered or time.time()
        return PlanView(client, result.plan, experiment.id)

    def _own_store(self) -> MlflowClient:
        folder = self._ledger.folder
        if not (folder / STORE_FILE).exists():
            write_atomically(folder / STORE_FILE, empty_store())
        follow_moved_folder(folder)
        os.chdir(folder)
        return MlflowClient(LOCAL_URI)


def _answer(**message: object) -> None:
    with suppress(OSError):  # a killed driver no longer listens
        print(json.dumps(message), flush=True)


def _told(error: Exception) -> str:
    return without_passwords(f"{type(error).__name__}: {error}")[:300]


def _pass_over(writers: list[Writer], final: bool) -> bool:
    """Returns whether the store took the runs."""
    try:
        refusals = list(filter(None, [writer.write(final) for writer in writers]))
    except Exception as error:
        _answer(error=_told(error))
        return False
    if refusals:
        _answer(error=f"The runs are there, but not their files: {_told(refusals[0])}")
    else:
        _answer(done=final)
    return True


def main() -> None:
    logging.disable(logging.WARNING)
    request = json.loads(sys.stdin.readline())
    closed, closed_at = threading.Event(), math.inf

    def wait_for_the_end() -> None:
        nonlocal closed_at
        sys.stdin.read()
        closed_at = time.time()
        closed.set()

    threading.Thread(target=wait_for_the_end, daemon=True).start()
    ledger = Ledger(request["folder"])
    writers = [Writer(ledger, plan, request["uri"]) for plan in request["plans"]]
    while True:
        final = closed.wait(0.1)
        written = _pass_over(writers, final)
        answered = max(writer.answered for writer in writers)
        too_long = time.time() > max(answered, closed_at) + _PATIENCE_SECONDS
        if too_long or (final and (written or not answered)):
            break
        time.sleep(_POLL_SECONDS if final else 0)
        closed.wait(_POLL_SECONDS)
    os._exit(0)  # the launch is waiting, and unloading MLflow takes a second
