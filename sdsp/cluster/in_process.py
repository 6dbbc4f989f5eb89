"""Runs a plan's trials in this process, one after another, with no Ray."""

from contextlib import closing

from sdsp.config import ResourcesConfig
from sdsp.data.dataset import Dataset
from sdsp.plans.plan import Plan
from sdsp.trials.execution import run_trial


def run_in_process(plan: Plan, data: Dataset, resources: ResourcesConfig, device: str) -> None:
    while plan.has_work():
        trial = plan.start()
        with closing(run_trial(trial, data, device, resources)) as messages:
            while plan.receive(trial.number, next(messages)):
                pass
