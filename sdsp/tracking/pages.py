"""Ways into the MLflow UI, whose own first page shows one collapsed row."""

import json

from sdsp.ledger.records import PlanRecord
from sdsp.plans.kind import Kind

SUMMARY_FILE = "summary.html"
_TRAINING_PAGES = "workflowType=machine_learning"


def summary_link(experiment: str, parent: str) -> str:
    return f"#/experiments/{experiment}/runs/{parent}/artifacts/{SUMMARY_FILE}?{_TRAINING_PAGES}"


def trials_link(experiment: str, plan: PlanRecord) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={plan.id}&{_TRAINING_PAGES}"


def view_name(kind: Kind) -> str:
    return f"trials, by {kind.sorted_by}" if kind.sorted_by else "trials, best first"


def trials_view(kind: Kind, parent: str, names: list[str]) -> tuple[str, str]:
    """The experiment tag for a saved view of the plan's trials, with the columns that differ."""
    plan, columns = kind.plan, ["{}.`{}`".format(*own.split(".", 1)) for own in kind.columns(names)]
    state = {
        "searchFilter": f"tags.mlflow.parentRunId = '{parent}'",
        "orderByKey": columns[0],
        "orderByAsc": bool(kind.sorted_by),
        "selectedColumns": columns,
    }
    view = {"name": f"{plan.name}: {view_name(kind)}", "createdAt": round(plan.created * 1000)}
    return f"mlflow.sharedViewState.{plan.id}", json.dumps(view | {"state": json.dumps(state)})
