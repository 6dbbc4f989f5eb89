"""Where the MLflow view lives, and the environment MLflow's processes run in.

MLflow only ever runs in child processes. That keeps its telemetry switches, its import time and
a server that does not answer away from the caller.
"""

import logging
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from sdsp.errors import InputError

STORE_FILE = "mlflow.db"
# Relative, with the sweep folder as working folder: any path is then safe in the URI.
LOCAL_URI = f"sqlite:///{STORE_FILE}"
ARTIFACT_FOLDER = "mlartifacts"
_SERVER = r"https?://([^/?#\s]*@)?([^/?#:@\s]+|\[[^]]+\])(:\d+)?(/[^@]*)?"
URI_VARIABLE, EXPERIMENT_VARIABLE = "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"

log = logging.getLogger(__name__)


def mlflow_environment(inherit: bool = True) -> dict[str, str]:
    """`inherit` keeps the user's own MLFLOW_* variables, such as a server's credentials."""
    own = {k: v for k, v in os.environ.items() if inherit or not k.startswith("MLFLOW_")}
    own.pop(URI_VARIABLE, None)  # the store is chosen by now, and may be another
    # MLflow's own limits would have one request to a dead server take many minutes.
    impatient = {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
        "MLFLOW_DATABRICKS_ENDPOINT_HTTP_RETRY_TIMEOUT": "15",
    }
    # A run is marked as written after its last write, which must have arrived by then.
    in_order = {"MLFLOW_ENABLE_ASYNC_LOGGING": "false"}
    silent = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_DISABLE_AGENT_HINT": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }
    return impatient | own | in_order | silent


def chosen_store(given: str | None) -> str | None:
    """The URI that was given, or else the environment's. None is the folder's own store."""
    if given is not None:
        check_tracking_uri(given)
        return given or None
    inherited = os.environ.get(URI_VARIABLE)
    try:
        check_tracking_uri(inherited, URI_VARIABLE)
    except InputError as error:  # it may be meant for another program, so it stops nothing
        log.warning("%s The runs go to the folder's own store.", error)
        return None
    return inherited or None


def is_databricks(uri: str) -> bool:
    return uri.partition("://")[0] == "databricks"


def check_tracking_uri(uri: str | None, name: str = "--tracking-uri") -> None:
    """The messages do not repeat it: where it is malformed, a password cannot be picked out."""
    if not uri or uri.startswith(("databricks", "arn:")):
        return
    scheme, is_uri, _ = uri.partition("://")
    if not is_uri or scheme == "file" or re.fullmatch(r"h(?!ttps?$)[tps]+", scheme):
        raise InputError(
            f"{name} takes a server, such as http://HOST:5000, or a database, such as "
            "sqlite:///mlflow.db. A plain folder cannot hold these runs."
        )
    if scheme in ("http", "https") and not re.fullmatch(_SERVER, uri):
        raise InputError(
            f"{name} is not like http://USER:PASSWORD@HOST:PORT. Percent-encode the "
            "password, or give it in MLFLOW_TRACKING_PASSWORD."
        )


def follow_moved_folder(folder: Path) -> None:
    """MLflow stores absolute artifact paths and has no call to change them."""
    here = (folder / ARTIFACT_FOLDER).as_uri()
    with closing(sqlite3.connect(folder / STORE_FILE, timeout=20)) as store, store:
        ours = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE ?"
        for (there,) in store.execute(ours, [f"file:%/{ARTIFACT_FOLDER}"]).fetchall():
            if there != here:
                for table, column in (
                    ("experiments", "artifact_location"),
                    ("runs", "artifact_uri"),
                ):
                    move = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    store.execute(move, [there, here])
