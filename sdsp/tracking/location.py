"""Where the MLflow view lives, and the environment MLflow's processes run in.

MLflow only ever runs in child processes. That keeps its telemetry switches, its import time and
a server that does not answer away from the caller.
"""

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


def mlflow_environment(inherit: bool = True) -> dict[str, str]:
    """`inherit` keeps the user's own MLFLOW_* variables, such as a server's credentials."""
    own = {k: v for k, v in os.environ.items() if inherit or not k.startswith("MLFLOW_")}
    # A repeated request could create a run twice. The writer looks before it tries again.
    impatient = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "15"}
    silent = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_DISABLE_AGENT_HINT": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }
    return impatient | own | silent


def check_tracking_uri(uri: str | None) -> None:
    """The messages do not repeat it: where it is malformed, a password cannot be picked out."""
    if not uri or uri.startswith(("databricks", "arn:")):
        return
    scheme, is_uri, _ = uri.partition("://")
    if not is_uri or scheme == "file" or re.fullmatch(r"h(?!ttps?$)[tps]+", scheme):
        raise InputError(
            "--tracking-uri takes a server, such as http://HOST:5000, or a database, such as "
            "sqlite:///mlflow.db. A plain folder cannot hold these runs."
        )
    if scheme in ("http", "https") and not re.fullmatch(_SERVER, uri):
        raise InputError(
            "--tracking-uri is not like http://USER:PASSWORD@HOST:PORT. Percent-encode the "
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
