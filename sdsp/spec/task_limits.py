"""The values that only some of the tasks take."""

from typing import Any

from sdsp.config import Settings
from sdsp.errors import InputError
from sdsp.protocols.task import Task, task_of, tasks


def check_task(given: Settings) -> None:
    task = task_of(given)
    for key, values in _allowed(task).items():
        if key in given and (value := given[key]) not in values:
            others = (n for n, own in tasks().items() if value in _allowed(own).get(key, [value]))
            raise InputError(
                f"{key}={value} is for data.task={' or '.join(others)}. "
                f"With data.task={task.name}, use {', '.join(map(str, values))}."
            )


def _allowed(task: Task) -> dict[str, list[Any]]:
    return {**task.limits, "model.backbone": [*task.models], "training.objective": task.objectives}
