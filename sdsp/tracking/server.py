"""The MLflow UI of a sweep folder, on loopback."""

import http.client
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

import psutil

from sdsp.errors import InputError, SdspError
from sdsp.tracking.location import ARTIFACT_FOLDER, LOCAL_URI, mlflow_environment

HOST = "127.0.0.1"
_USUAL_PORT = 5000
_START_SECONDS = 120


def choose_port(wanted: int | None) -> int:
    """The one asked for; otherwise MLflow's usual one, or any that is free."""
    for port in (_USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {wanted} is not free. Choose another, or leave --port out.")


class Server:
    """Serves until `stop`, or until the `with` block it opens ends."""

    def __init__(self, folder: Path, port: int, links: dict[str, str]) -> None:
        self.address = f"http://{HOST}:{port}"
        self.links = {label: f"{self.address}/{link}" for label, link in links.items()}
        self.url = next(iter(self.links.values()))
        options = ["--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
        store = ["--backend-store-uri", LOCAL_URI, "--default-artifact-root", ARTIFACT_FOLDER]
        with tempfile.TemporaryFile() as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mlflow", "server", *options, *store],
                cwd=folder,
                # Settings meant for another server could open this one up.
                env=mlflow_environment(inherit=False),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
            try:
                if not self._comes_up(port):
                    output.seek(0)
                    reason = output.read().decode(errors="replace")[-1500:]
                    raise SdspError(f"The MLflow server did not start:\n{reason}")
            except BaseException:
                self.stop()
                raise

    def wait(self) -> None:
        self._process.wait()

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self._process.poll() is None:
                server = psutil.Process(self._process.pid)
                for process in [*server.children(recursive=True), server]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _comes_up(self, port: int) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), closing(http.client.HTTPConnection(HOST, port, 5)) as client:
                client.request("GET", "/health")
                if client.getresponse().status == http.client.OK:
                    return True
            time.sleep(0.2)
        return False
