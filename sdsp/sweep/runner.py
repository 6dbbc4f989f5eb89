"""Runs a plan's trials on Ray Tune.

Tune places trials and reuses actors. Every decision is the plan's and every result goes to the
ledger, so nothing that Tune stores is needed again.
"""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from sdsp.data.dataset import Dataset
from sdsp.spec.keys import ResourcesConfig
from sdsp.sweep.cluster import node_resources, ray_cluster, slots_for
from sdsp.sweep.execution import Failure
from sdsp.sweep.plan import Plan
from sdsp.sweep.worker import TrialWorker


def run_on_ray(plan: Plan, data: Dataset, wanted: ResourcesConfig, address: str | None) -> None:
    with ray_cluster(address), tempfile.TemporaryDirectory(prefix="sdsp-tune-") as scratch:
        slots = slots_for(wanted, node_resources())
        relay = _Relay(plan, slots.at_once)
        worker = tune.with_parameters(TrialWorker, data=data, threads=slots.cpus)
        with _quiet_tune(slots.at_once):
            tune.Tuner(
                tune.with_resources(worker, {"cpu": slots.cpus, "gpu": slots.gpus}),
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(relay),
                    scheduler=_Scheduler(relay),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    stop=_Stopper(relay),
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    verbose=0,
                ),
            ).fit()


@contextmanager
def _quiet_tune(slots: int) -> Iterator[None]:
    environment = {
        "TUNE_MAX_PENDING_TRIALS_PG": str(slots),  # or actors would start one at a time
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


class _Relay:
    """Knows which of the plan's trials each Tune trial is."""

    def __init__(self, plan: Plan, slots: int) -> None:
        self.plan, self.slots = plan, slots
        self.numbers: dict[str, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its searcher, scheduler and stopper for a restore that never happens.
        return {}


class _Searcher(tune.search.Searcher):
    def __init__(self, relay: _Relay) -> None:
        super().__init__()
        self._relay = relay

    def suggest(self, trial_id: str) -> Any:
        plan = self._relay.plan
        # Proposing only when a slot is free lets each proposal learn from all earlier results.
        if plan.running < self._relay.slots and plan.has_work():
            proposal = plan.start()
            self._relay.numbers[trial_id] = proposal.number
            return {"trial": proposal.config}
        return None if plan.running else self.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        pass


class _Stopper(tune.Stopper):
    def __init__(self, relay: _Relay) -> None:
        self._relay = relay

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        # Popped, or Tune would hold on to every trial's weights.
        return not self._relay.plan.receive(self._relay.numbers[trial_id], result.pop("message"))

    def stop_all(self) -> bool:
        return False


class _Scheduler(tune.schedulers.FIFOScheduler):
    def __init__(self, relay: _Relay) -> None:
        super().__init__()
        self._relay = relay

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        # A freed actor goes to the newest trial. An older one has an actor starting, which Tune
        # would kill; with short trials, that slot would then never fill.
        newest_first = reversed(tune_controller.get_trials())
        return next((trial for trial in newest_first if trial.status == TuneTrial.PENDING), None)

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        # Here and not in a callback: given any callback, Tune imports MLflow and its telemetry.
        failure = Failure(f"The worker was lost.\n\n{Path(trial.error_file).read_text()}")
        self._relay.plan.receive(self._relay.numbers[trial.trial_id], failure)
