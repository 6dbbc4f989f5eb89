"""The values that only one of the tasks takes."""

from sdsp.config import Settings
from sdsp.errors import InputError
from sdsp.models import models_for
from sdsp.protocols.task import CLICK, RANKING, task_of

_FOR_RANKING: dict[str, list[object]] = {
    "selection.method": ["none", "routed"],
    "training.grading": [0],
    "oracle.kind": ["data"],
    "oracle.subsets": ["all", "sampled", "pairs", "leave_one_out"],
    "oracle.estimators": [[]],
}


def check_task(given: Settings) -> None:
    task = task_of(given)
    other, own = (CLICK, _FOR_RANKING) if task is RANKING else (RANKING, {})
    allowed = own | {
        "model.backbone": [*models_for(given)],
        "training.objective": [*task.objectives],
    }
    for key, values in allowed.items():
        if key in given and given[key] not in values:
            raise InputError(
                f"{key}={given[key]} is for data.task={other.name}. "
                f"With data.task={task.name}, use {', '.join(map(str, values))}."
            )
