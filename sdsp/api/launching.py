"""What `sweep` and `oracle` share: one plan on Ray Tune, with MLflow following the ledger."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from sdsp.cluster.address import cluster_address
from sdsp.cluster.slots import fitting, this_machine
from sdsp.data.dataset import Dataset
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanKind, PlanRecord
from sdsp.plans.plan import Plan
from sdsp.plans.progress import showing_progress
from sdsp.plans.resume_check import register_plan
from sdsp.spec.spec import Spec
from sdsp.tracking.launcher import WriterProcess
from sdsp.tracking.location import chosen_store
from sdsp.trials.memory import within_memory

log = logging.getLogger(__name__)


@contextmanager
def launching(
    ledger: Ledger,
    name: str,
    kind: PlanKind,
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


def show_in_mlflow(ledger: Ledger, name: str, tracking_uri: str | None) -> None:
    """For a plan that has nothing to launch."""
    _finish(WriterProcess(ledger.folder, [name], chosen_store(tracking_uri)))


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
