"""Ways into the MLflow UI, whose own first page shows one collapsed row."""

import json

from sdsp.ledger.records import PlanRecord
from sdsp.protocols.task import objective_of

SUMMARY_FILE = "summary.html"
_MOST_DOMAIN_COLUMNS = 20
_ORDER = {"oracle": "by subset", "reproduce": "by model"}
_TRAINING_PAGES = "workflowType=machine_learning"


def summary_link(experiment: str, parent: str) -> str:
    return f"#/experiments/{experiment}/runs/{parent}/artifacts/{SUMMARY_FILE}?{_TRAINING_PAGES}"


def trials_link(experiment: str, plan: PlanRecord) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={plan.id}&{_TRAINING_PAGES}"


def view_name(plan: PlanRecord) -> str:
    return f"trials, {_ORDER.get(plan.kind, 'best first')}"


def trials_view(plan: PlanRecord, parent: str, names: list[str]) -> tuple[str, str]:
    """The experiment tag for a saved view of the plan's trials, with the columns that differ."""
    metric = plan.task.metric
    if plan.kind == "oracle":
        scores = (f"metrics.`test_{metric}.{name}`" for name in names[:_MOST_DOMAIN_COLUMNS])
        columns = ["tags.`subset`", "tags.`kind`", "tags.`seed`", *scores]
    elif plan.kind == "reproduce":
        columns = [
            "tags.`model`",
            "tags.`variant`",
            "params.`training.learning_rate`",
            "tags.`seed`",
        ]
        columns += [f"metrics.`best_validation_{metric}`", f"metrics.`test_{metric}`"]
    else:
        settings = (f"params.`{key}`" for key in plan.space)
        columns = [
            f"metrics.`best_validation_{objective_of(plan.settings)}`",
            "metrics.`best_epoch`",
            *settings,
            "tags.`state`",
        ]
    state = {
        "searchFilter": f"tags.mlflow.parentRunId = '{parent}'",
        "orderByKey": columns[0],
        "orderByAsc": plan.kind in _ORDER,
        "selectedColumns": columns,
    }
    view = {"name": f"{plan.name}: {view_name(plan)}", "createdAt": round(plan.created * 1000)}
    return f"mlflow.sharedViewState.{plan.id}", json.dumps(view | {"state": json.dumps(state)})
