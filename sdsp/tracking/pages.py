"""Ways into the MLflow UI, whose own first page shows one collapsed row."""

import json

from sdsp.sweep.records import PlanRecord

SUMMARY_FILE = "summary.html"
_TRAINING_PAGES = "workflowType=machine_learning"


def summary_link(experiment: str, parent: str) -> str:
    return f"#/experiments/{experiment}/runs/{parent}/artifacts/{SUMMARY_FILE}?{_TRAINING_PAGES}"


def trials_link(experiment: str, plan: PlanRecord) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={plan.id}&{_TRAINING_PAGES}"


def trials_view(plan: PlanRecord, parent: str) -> tuple[str, str]:
    """The experiment tag for a saved view: the plan's trials, best first, with their settings."""
    columns = [
        "metrics.`best_validation_auc`",
        "metrics.`best_epoch`",
        *(f"params.`{key}`" for key in plan.space),
        "tags.`state`",
    ]
    state = {
        "searchFilter": f"tags.mlflow.parentRunId = '{parent}'",
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": columns,
    }
    view = {"name": f"{plan.name}: trials, best first", "createdAt": round(plan.created * 1000)}
    return f"mlflow.sharedViewState.{plan.id}", json.dumps(view | {"state": json.dumps(state)})
