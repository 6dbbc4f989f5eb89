"""The process that keeps MLflow up with the ledger. `sdsp.tracking.launcher` starts it.

It reads a request from standard input and follows the ledger until that input closes, which also
happens when the driver is killed. Then it writes once more. It answers in lines of JSON.
"""

import json
import logging
import os
import sys
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient

from sdsp.analysis.reading import AnyResult, read_result
from sdsp.errors import without_passwords
from sdsp.files import write_atomically
from sdsp.sweep.ledger import Ledger
from sdsp.tracking.content import worth_a_picture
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
_LAST_TRIES = 5


class Writer:
    def __init__(self, ledger: Ledger, plan: str, uri: str | None) -> None:
        self._ledger, self._plan, self._uri = ledger, plan, uri
        self._view: PlanView | None = None
        self._result: AnyResult | None = None
        self._identity = uuid.uuid4().hex
        self._curves_due: dict[int, float] = {}
        self._summary_due = 0.0
        self._figures_due = time.time() + _LIVE_FIGURE_SECONDS

    def write(self, final: bool) -> None:
        # `sdsp ui`, or the writer of a killed launch, can be at work on the same store.
        with FileLock(self._ledger.folder / "mlflow.lock"):
            result = self._result = self._read()
            view, self._view = self._view, None  # after an error, start afresh
            if self._take_turn() or view is None:
                view = self._open(result)
            self._write(view, result, final)
            self._view = view
        _answer(links=view.links)

    def _read(self) -> AnyResult:
        if self._result is None:
            return read_result(self._ledger, self._plan)
        records = self._ledger.trials(self._plan, known=self._result.records)
        return replace(self._result, plan=self._ledger.plan(self._plan), records=records)

    def _take_turn(self) -> bool:
        """Whether another writer came between, and may have made runs unknown to this one."""
        turn = self._ledger.folder / "mlflow.writer"
        interrupted = not turn.exists() or turn.read_text() != self._identity
        if interrupted:
            turn.write_text(self._identity)
        return interrupted

    def _write(self, view: PlanView, result: AnyResult, final: bool) -> None:
        """While trials train, the costly parts are paced so as not to take their cores."""
        now, pictured = time.time(), worth_a_picture(result)
        for trial in result.records:
            due = self._curves_due.get(trial.number, trial.record.started + _LIVE_CURVE_SECONDS)
            wanted = final or trial.record.state != "running" or now >= due
            if wanted and view.write_trial(trial, trial.number in pictured):
                self._curves_due[trial.number] = now + _LIVE_CURVE_SECONDS
                _answer(written=trial.number)
        figures = final or now >= self._figures_due
        running, began = not final or result.counts["running"] > 0, time.time()
        if figures:
            view.write_plan(result, running, figures)
            self._figures_due = now + _LIVE_FIGURE_SECONDS
        # The summaries of other plans analyse every trial, so they wait for the figures.
        elif result.plan.kind in ("search", "train") and now >= self._summary_due:
            view.write_plan(result, running, figures)
            self._summary_due = min(
                began + _REST_PER_SUMMARY * (time.time() - began), self._figures_due
            )

    def _open(self, result: AnyResult) -> PlanView:
        if self._uri:
            return PlanView(MlflowClient(self._uri), result.plan, artifacts=None)
        folder = self._ledger.folder
        if not (folder / STORE_FILE).exists():
            # Made aside, because a store whose migrations were cut short never opens again.
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as aside:
                MlflowClient(f"sqlite:///{aside}/{STORE_FILE}").get_experiment("0")
                write_atomically(folder / STORE_FILE, Path(aside, STORE_FILE).read_bytes())
        follow_moved_folder(folder)
        os.chdir(folder)
        return PlanView(MlflowClient(LOCAL_URI), result.plan, (folder / ARTIFACT_FOLDER).as_uri())


def _answer(**message: object) -> None:
    with suppress(OSError):  # a killed driver no longer listens
        print(json.dumps(message), flush=True)


def main() -> None:
    logging.disable(logging.WARNING)
    request = json.loads(sys.stdin.readline())
    closed = threading.Event()

    def wait_for_the_end() -> None:
        sys.stdin.read()
        closed.set()

    threading.Thread(target=wait_for_the_end, daemon=True).start()
    ledger = Ledger(request["folder"])
    writers = [Writer(ledger, plan, request["uri"]) for plan in request["plans"]]
    last_tries = 1
    while last_tries:
        final = closed.wait(0.1)
        try:
            for writer in writers:
                writer.write(final)
            _answer(done=final)
            last_tries = 0 if final else _LAST_TRIES  # a store that has answered may come back
        except Exception as error:
            _answer(error=without_passwords(f"{type(error).__name__}: {error}")[:300])
            last_tries -= final
            time.sleep(_POLL_SECONDS if final and last_tries else 0)
        closed.wait(_POLL_SECONDS)
    os._exit(0)  # the launch is waiting, and unloading MLflow takes a second
