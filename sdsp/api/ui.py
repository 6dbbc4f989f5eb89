"""`ui`: a folder's runs in MLflow."""

from pathlib import Path

from sdsp.errors import SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.tracking.launcher import WriterProcess
from sdsp.tracking.server import Server, choose_port


def ui(folder: str | Path, *, plan: str | None = None, port: int | None = None) -> Server:
    """Bring the folder's own MLflow store up to date, and serve it on loopback.

    The server's `url` leads to the summary of `plan`, or of the plan launched last. Use it in
    a `with` block, or call its `stop`.
    """
    ledger = Ledger(folder)
    shown, port = ledger.plan(plan).name, choose_port(port)
    others = [other.name for other in ledger.plans() if other.name != shown]
    writer = WriterProcess(ledger.folder, [*others, shown], uri=None)
    if problem := writer.finish():
        raise SdspError(f"Cannot update the MLflow store in {ledger.folder}: {problem}")
    return Server(ledger.folder, port, writer.links)
