"""Which experiment a plan's runs go to."""

import os
from itertools import count
from typing import NamedTuple

from mlflow import MlflowClient
from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.rest_utils import http_request_safe

from sdsp.errors import SdspError
from sdsp.ledger.records import PlanRecord
from sdsp.tracking.location import EXPERIMENT_VARIABLE, is_databricks
from sdsp.tracking.runs import runs_of, unless_refused
from sdsp.version import __version__


class Experiment(NamedTuple):
    id: str
    note: str | None = None  # why it is not the usual one


def experiment_holding(client: MlflowClient, plan: PlanRecord) -> Experiment | None:
    """Searches the whole store, so it is for a folder's own."""
    everywhere = [experiment.experiment_id for experiment in client.search_experiments()]
    found = client.search_runs(everywhere, runs_of(plan), max_results=1)
    return Experiment(found[0].info.experiment_id) if found else None


def experiment_for(client: MlflowClient, plan: PlanRecord, artifacts: str | None) -> Experiment:
    """The one that the environment names, or else the first of the data's that takes runs."""
    named = os.environ.get(EXPERIMENT_VARIABLE)
    usual = name = _in_full(named or f"sdsp-{plan.data.name}", client.tracking_uri)
    numbers = count(2)
    while not (found := _opened(client, name, artifacts)):
        if named:
            raise SdspError(
                f"The experiment {name} is deleted, or you may not write to it. "
                f"Name another in {EXPERIMENT_VARIABLE}."
            )
        name = f"{usual}-{next(numbers)}"
    note = f"MLflow's experiment {usual} is deleted or someone else's, so the runs are in {name}."
    return Experiment(found, None if name == usual else note)


def _in_full(name: str, uri: str) -> str:
    """On Databricks, a name is a path in the workspace."""
    if not is_databricks(uri) or name.startswith("/"):
        return name
    me = http_request_safe(get_databricks_host_creds(uri), "/api/2.0/preview/scim/v2/Me", "GET")
    return f"/Users/{me.json()['userName']}/{name}"


def _opened(client: MlflowClient, name: str, artifacts: str | None) -> str | None:
    """None if it is deleted, or closed to this user. Restoring it would restore others' runs."""
    with unless_refused("PERMISSION_DENIED"):
        if not (experiment := client.get_experiment_by_name(name)):
            return _created(client, name, artifacts)
        if experiment.lifecycle_stage == "deleted":
            return None
        # Only a write shows whether this user may write.
        client.set_experiment_tag(experiment.experiment_id, "sdsp.version", __version__)
        return str(experiment.experiment_id)
    # A server that refuses every name refuses this too, which ends the search.
    with unless_refused("RESOURCE_ALREADY_EXISTS"):
        return _created(client, name, artifacts)
    return None


def _created(client: MlflowClient, name: str, artifacts: str | None) -> str:
    # Without its kind, the UI opens on tracing pages that have nothing to show.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    return str(client.create_experiment(name, artifacts, tags))
