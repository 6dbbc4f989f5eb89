"""Runs a plan's trials on Ray Tune.

Tune places trials and reuses actors. Every decision is the plan's and every result goes to the
ledger, so nothing that Tune stores is needed again.
"""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from sdsp.cluster.autoscaler import can_add_node
from sdsp.cluster.connection import naming_a_full_disk, ray_cluster
from sdsp.cluster.dispatch import Dispatcher
from sdsp.cluster.signals import signals_held
from sdsp.cluster.slots import describe, fitting, settle
from sdsp.cluster.worker import TrialWorker
from sdsp.config import ResourcesConfig
from sdsp.data.dataset import Dataset
from sdsp.plans.plan import Plan

_SPARE_CLAIMS = 16

log = logging.getLogger(__name__)


def run_on_ray(plan: Plan, data: Dataset, wanted: ResourcesConfig, address: str | None) -> None:
    with (
        naming_a_full_disk(),
        ray_cluster(address, with_gpus=wanted.gpus != 0) as private,
        tempfile.TemporaryDirectory(prefix="sdsp-") as scratch,
    ):
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        each = settle(wanted, nodes, can_add_node)
        if not private:
            log.info(describe(each, nodes))
        expected, spare = fitting(each, nodes), 0 if private else _SPARE_CLAIMS
        dispatcher = Dispatcher(plan, expected, spare, wanted)
        # One object in Ray's store, which each node fetches once and its workers share.
        worker = tune.with_parameters(
            TrialWorker, data=data, resources=each, needs_gpu=bool(wanted.gpus)
        )
        with _quiet_tune(expected + spare), signals_held() as release_signals:
            tune.Tuner(
                tune.with_resources(worker, {"cpu": each.cpus, "gpu": each.gpus}),
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(dispatcher),
                    scheduler=_Scheduler(dispatcher),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    stop=_Stopper(dispatcher, release_signals),
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    verbose=0,
                ),
            ).fit()
    if dispatcher.error:
        raise dispatcher.error


@contextmanager
def _quiet_tune(claims: int) -> Iterator[None]:
    environment = {
        "TUNE_MAX_PENDING_TRIALS_PG": str(claims),  # or actors would start one at a time
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_SIGINT_HANDLER": "1",
        "TUNE_GLOBAL_CHECKPOINT_S": str(10**9),
        "TUNE_RESULT_BUFFER_LENGTH": "1",
        "RAY_AIR_NEW_OUTPUT": "0",
    }
    logger = logging.getLogger("ray.tune")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with patch.dict(os.environ, environment):
            yield
    finally:
        logger.setLevel(level)


class _Searcher(tune.search.Searcher):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        if self._dispatcher.is_finished():
            return self.FINISHED
        return {} if self._dispatcher.wants_claim() else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        pass


class _Stopper(tune.Stopper):
    def __init__(self, dispatcher: Dispatcher, release_signals: Callable[[], None]) -> None:
        self._dispatcher, self._release_signals = dispatcher, release_signals

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        self._dispatcher.remark(result.get("remark"))
        # Popped, or Tune would hold on to every trial's weights.
        return not self._dispatcher.receive(trial_id, result.pop("messages"))

    def stop_all(self) -> bool:
        self._release_signals()  # Tune asks this ten times a second
        return self._dispatcher.is_finished()


class _Scheduler(tune.schedulers.FIFOScheduler):
    """Here and not in a callback: given any callback, Tune imports MLflow and its telemetry."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._dispatcher.add_claim(trial)

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        return self._dispatcher.newest_waiting()

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._dispatcher.lose(trial)
