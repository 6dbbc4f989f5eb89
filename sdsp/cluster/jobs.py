"""`job` and `jobs`: launches that run on a cluster's head, through Ray Jobs."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch
from urllib.parse import urlsplit

import pandas as pd
import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobSubmissionClient

from sdsp.cluster.ray_internals import UPLOAD_LOGGER
from sdsp.errors import InputError, SdspError, without_passwords

ENDED = ("succeeded", "failed", "stopped")
_USUAL_ADDRESS = "http://127.0.0.1:8265"  # where `ray dashboard` and `kubectl port-forward` put it
_STOP_SECONDS = 120  # to close the MLflow runs and empty the mirror; Ray would allow three
_POLL_SECONDS = 1
_ANSWER_SECONDS = 10


class Dashboard:
    def __init__(self, address: str | None) -> None:
        given = address or os.environ.get("RAY_API_SERVER_ADDRESS") or _USUAL_ADDRESS
        self.address = given.partition("#")[0].rstrip("/")  # as copied from a browser
        parts = urlsplit(self.address)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise InputError(
                f"Jobs go to Ray's dashboard, at an address such as {_USUAL_ADDRESS}, and not "
                f"{without_passwords(self.address)}."
            )
        for chatty in ("ray.dashboard.modules.dashboard_sdk", UPLOAD_LOGGER):
            logging.getLogger(chatty).setLevel(logging.ERROR)
        # Ray's client has no timeout, and lets the environment overrule the address it is given.
        with self.asking(InputError), patch.dict(os.environ, RAY_API_SERVER_ADDRESS=self.address):
            # With Ray's own library, so through the same proxy. Any answer will do.
            requests.get(f"{self.address}/api/version", timeout=_ANSWER_SECONDS)
            self.client = JobSubmissionClient(self.address)

    @contextmanager
    def asking(self, kind: type[SdspError] = SdspError) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise InputError(
                f"Ray at {self.address} refused the token, or got none. Put the cluster's in "
                "RAY_AUTH_TOKEN "
                "or in ~/.ray/auth_token."
            ) from None
        except (OSError, RuntimeError, ValueError) as error:
            port = " Its port is usually 8265." * (":8265" not in self.address)
            raise kind(f"Cannot use Ray's dashboard at {self.address}: {error}{port}") from error

    def start(self, name: str, folder: Path, entrypoint: str, labels: dict[str, str]) -> "Job":
        variables = {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_SECONDS)}
        with self.asking():
            self.client.submit_job(
                entrypoint=entrypoint,
                submission_id=name,
                runtime_env={"working_dir": str(folder), "env_vars": variables},
                metadata={f"sdsp.{key}": value for key, value in labels.items()},
            )
        return Job(name, self)


class Job:
    def __init__(self, id: str, dashboard: Dashboard) -> None:
        self.id, self.address, self._dashboard = id, dashboard.address, dashboard

    @property
    def state(self) -> str:
        """pending, running, succeeded, failed or stopped."""
        return str(self.to_dict()["state"])

    def logs(self) -> str:
        with self._dashboard.asking():
            return str(self._dashboard.client.get_job_logs(self.id))

    def follow(self) -> Iterator[str]:
        """The log, piece by piece, until the job ends."""
        seen, ended = 0, False
        while not ended:
            ended, log = self.state in ENDED, self.logs()
            yield log[seen:]
            seen = len(log)
            time.sleep(0 if ended else _POLL_SECONDS)

    def wait(self) -> Self:
        while self.state not in ENDED:
            time.sleep(_POLL_SECONDS)
        return self

    def stop(self) -> Self:
        """Returns once it has stopped. Submitting it again resumes it."""
        with self._dashboard.asking():
            self._dashboard.client.stop_job(self.id)
        return self.wait()

    def check(self) -> Self:
        """Raises the job's own error, if it has failed or was stopped."""
        info = self._info()
        if info.status == "STOPPED":
            raise SdspError(f"The job {self.id} was stopped. The same `sdsp submit` resumes it.")
        if info.status == "FAILED":
            log = self.logs().strip()
            _, said, message = log.rpartition("\nError: ")
            cause = message if said else f"{info.message.splitlines()[0]}\n{log[-2000:]}"
            kind = InputError if info.driver_exit_code == 2 else SdspError
            raise kind(f"The job {self.id} failed: {cause}")
        return self

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return _summary(self._info()) | {"address": self.address}

    def _info(self) -> Any:
        with self._dashboard.asking():
            try:
                return self._dashboard.client.get_job_info(self.id)
            except RuntimeError as error:
                if "status code 404" not in str(error):
                    raise
        raise InputError(
            f"Ray at {self.address} has no job {self.id!r}; see `sdsp job list`. If the head "
            "is new, `sdsp status` still reads the folder, and the same `sdsp submit` resumes it."
        )

    def __repr__(self) -> str:
        return f"<sdsp job {self.id} at {self.address}>"


def job(id: str, *, address: str | None = None) -> Job:
    """A job that `submit` started."""
    found = Job(id, Dashboard(address))
    found.to_dict()
    return found


def jobs(*, address: str | None = None) -> pd.DataFrame:
    """A row for each of the cluster's sdsp jobs, the latest last."""
    dashboard = Dashboard(address)
    with dashboard.asking():
        ours = [one for one in dashboard.client.list_jobs() if "sdsp.out" in (one.metadata or {})]
    rows = map(_summary, sorted(ours, key=lambda one: one.start_time))
    return pd.DataFrame(rows, columns=["id", "state", "started", "out"]).set_index("id")


def _summary(info: Any) -> dict[str, Any]:
    return {
        "id": info.submission_id,
        "state": info.status.lower(),
        "started": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(info.start_time / 1000)),
        "out": (info.metadata or {}).get("sdsp.out"),
    }
