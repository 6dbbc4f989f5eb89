"""Starts the MLflow writer and waits for it. Whatever happens to it, training goes on."""

import json
import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from sdsp.tracking.location import mlflow_environment

_SILENCE_SECONDS = 90
# Ray and Slurm send SIGTERM to every process of a job, and this one has yet to close the runs.
_WRITER = (
    "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN);"
    # Collecting garbage among the modules that it loads would take a quarter of its start.
    "import gc; gc.disable(); from sdsp.tracking.writer import main; gc.freeze(); gc.enable();"
    "main()"
)

log = logging.getLogger(__name__)


class WriterProcess:
    def __init__(self, folder: Path, plans: list[str], uri: str | None) -> None:
        self.links: dict[str, str] = {}  # the last plan's pages, as fragments of an address
        self._done = False
        self._said: set[str] = set()
        self._error: str | None = None
        self._last_heard = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _WRITER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=mlflow_environment(),
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # it must outlive Ctrl-C to close the runs
        )
        assert self._process.stdin
        # Through a pipe, since a URI can hold a password and anyone can read a command line.
        request = {"folder": str(folder), "plans": plans, "uri": uri}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def finish(self) -> str | None:
        """Wait for the last write. Returns why the view is behind the ledger, if it is."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._last_heard = time.monotonic()
        try:
            while self._listener.is_alive():
                if time.monotonic() - self._last_heard > _SILENCE_SECONDS:
                    return f"no answer in {_SILENCE_SECONDS} seconds"
                self._listener.join(0.5)
        finally:
            self._process.kill()
            self._process.wait()
        return None if self._done else self._error or "its writer stopped"

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._last_heard = time.monotonic()
                try:
                    message = dict(json.loads(line))
                except (ValueError, TypeError):
                    log.debug("MLflow writer: %s", line.rstrip())
                    continue
                if note := message.get("note"):
                    self._warn_once(note, note)
                if error := message.get("error"):
                    kind = error.partition(":")[0]  # the rest can differ from one try to the next
                    self._warn_once(kind, f"Cannot write to MLflow; nothing is lost. {error}")
                self._error = message.get("error", self._error)
                self.links = message.get("links", self.links)
                self._done = message.get("done", False)

    def _warn_once(self, kind: str, warning: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            log.warning("%s", warning)
