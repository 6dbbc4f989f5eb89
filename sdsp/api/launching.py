"""The steps of any launch: finding its plan, and running that on Ray Tune while MLflow follows."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from sdsp.cluster.address import cluster_address
from sdsp.cluster.slots import fitting, this_machine
from sdsp.data.dataset import Dataset
from sdsp.ledger.ledger import Ledger, check_plan_name
from sdsp.ledger.records import PlanRecord
from sdsp.plans.outdated import ResolvedPlan, resolve_plan
from sdsp.plans.plan import Plan
from sdsp.plans.progress import showing_progress
from sdsp.plans.resume_check import register_plan
from sdsp.spec.spec import Spec
from sdsp.tracking.launcher import WriterProcess
from sdsp.tracking.location import chosen_store
from sdsp.trials.memory import within_memory

log = logging.getLogger(__name__)


def find_plan(
    ledger: Ledger,
    name: str,
    kind: str,
    spec: Spec,
    tracking_uri: str | None,
    covers: Callable[[PlanRecord], bool] = lambda plan: True,
) -> ResolvedPlan:
    """Call it before loading the data: an outdated plan's data may no longer pass the checks.

    A plan that is complete has nothing to launch, so it is written to MLflow here.
    """
    check_plan_name(name)
    resolved = resolve_plan(ledger, name, kind, spec, covers)
    if resolved.is_complete:
        _finish(WriterProcess(ledger.folder, [name], chosen_store(tracking_uri)))
    return resolved


@contextmanager
def launching(
    ledger: Ledger,
    name: str,
    kind: str,
    spec: Spec,
    data: Dataset,
    tracking_uri: str | None,
    **more: Any,
) -> Iterator[PlanRecord]:
    store = chosen_store(tracking_uri)
    # The writer finishes after the launch has, so that it sees no trial as still running.
    with ExitStack() as afterwards, ledger.launch():
        record = register_plan(ledger, name, kind, spec, data.summary, **more)
        afterwards.callback(_finish, WriterProcess(ledger.folder, [name], store))
        yield record


def local_slots(spec: Spec, trials: int, address: str | None) -> int | None:
    """How many of the trials this machine's CPUs train at once. None on a cluster."""
    room = fitting(replace(spec.resources, gpus=0), [this_machine()])
    return None if cluster_address(address) else max(min(room, trials), 1)


def run_plan(plan: Plan, spec: Spec, data: Dataset, address: str | None, progress: bool) -> None:
    address = cluster_address(address)
    with showing_progress(plan) if progress else nullcontext():
        if plan.has_work():
            elsewhere = address or ("ray" in sys.modules and sys.modules["ray"].is_initialized())
            resources = spec.resources if elsewhere else within_memory(spec, data)
            from sdsp.cluster.runner import run_on_ray  # a finished plan need not wait for Ray

            run_on_ray(plan, data, resources, address)


def _finish(writer: WriterProcess) -> None:
    if writer.finish():
        log.warning("MLflow is behind the folder. The same command brings it up to date.")
