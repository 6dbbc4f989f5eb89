"""Gives a plan's trials to Tune's trials.

A Tune trial begins as a claim on resources, and gets its config only once its worker is up. So a
proposal learns from every result before it, nothing counts as running while it waits for a busy
cluster, and the claims that wait are what makes an autoscaler add nodes.
"""

import logging
import re
import time
from pathlib import Path
from typing import Any

from ray.tune.experiment import Trial as TuneTrial

from sdsp.cluster.ray_internals import actor_of
from sdsp.config import ResourcesConfig
from sdsp.errors import SdspError
from sdsp.plans.plan import Plan
from sdsp.trials.execution import Failure, Messages

_CANNOT_START = re.compile("creation task|runtime.?env", re.IGNORECASE)
_FALSE_STARTS_PER_SLOT = 3  # so that one broken node does not end a launch
_PATIENCE_SECONDS = 60

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, plan: Plan, expected: int, spare: int, wanted: ResourcesConfig) -> None:
        """It claims the `expected` slots and, for nodes yet to come, a `spare` few beyond."""
        self._plan, self._expected, self._spare = plan, expected, spare
        self._most, self._stack = wanted.slots, wanted.stack
        self._claims: dict[str, TuneTrial] = {}
        self._busy: dict[str, tuple[TuneTrial, set[int]]] = {}  # with the trials that each trains
        self._false_starts = 0
        self._remarks: set[str] = set()
        self._impatient_at = time.monotonic() + _PATIENCE_SECONDS
        self.error: Exception | None = None  # Tune would bury it in one of its own

    def wants_claim(self) -> bool:
        running = len(self._busy)
        if len(self._claims) + running == self._most:
            return False
        room = max(self._expected - running, 0) + self._spare
        return len(self._claims) < min(room, self._plan.remaining)

    def add_claim(self, claim: TuneTrial) -> None:
        self._claims[claim.trial_id] = claim

    def newest_waiting(self) -> TuneTrial | None:
        """It gets a freed worker. An older claim may have one starting, which Tune would kill."""
        newest_first = reversed(self._claims.values())
        return next((claim for claim in newest_first if claim.status == TuneTrial.PENDING), None)

    def receive(self, tune_id: str, messages: Messages | None) -> bool:
        """Returns whether that Tune trial goes on."""
        self._impatient_at = time.monotonic() + _PATIENCE_SECONDS
        try:
            if messages is None:
                return self._assign(self._claims.pop(tune_id))
            claim, numbers = self._busy[tune_id]
            ended = {number for number, own in messages if not self._plan.receive(number, own)}
            numbers -= ended
            if not numbers:
                del self._busy[tune_id]
                return False
            for number in ended:
                actor_of(claim).drop.remote(number)
            return True
        except Exception as error:
            self.error = self.error or error
            return False

    def remark(self, text: str | None) -> None:
        """Said once, though every worker of a node may send it."""
        if text and text not in self._remarks:
            self._remarks.add(text)
            log.warning(text)

    def lose(self, lost: TuneTrial) -> None:
        cause = Path(lost.error_file).read_text()
        self._claims.pop(lost.trial_id, None)
        if lost.trial_id in self._busy:
            failure = Failure(f"The worker was lost.\n\n{cause}", lost=True)
            _, numbers = self._busy[lost.trial_id]
            self.receive(lost.trial_id, [(number, failure) for number in sorted(numbers)])
        elif _CANNOT_START.search(cause):
            self._false_starts += 1
            problem = f"A worker cannot start; `sdsp cluster check` says why. {_last_line(cause)}"
            too_many = self._false_starts >= _FALSE_STARTS_PER_SLOT * max(self._expected, 1)
            if too_many and not self._plan.trained_now:
                self.error = SdspError(problem)
            elif self._false_starts == 1:
                log.warning(problem)

    def is_finished(self) -> bool:
        if self._plan.running:
            return self.error is not None
        if time.monotonic() > self._impatient_at:
            log.warning("Waiting for the cluster to have room for a trial.")
            self._impatient_at = float("inf")
        return self.error is not None or not self._plan.has_work()

    def _assign(self, claim: TuneTrial) -> bool:
        if not self._plan.has_work():
            return False
        # No more than its share, so that a short plan still uses every slot.
        share = -(-self._plan.remaining // max(self._expected - len(self._busy), 1))
        trials = self._plan.start_stack(min(self._stack, share))
        self._busy[claim.trial_id] = claim, {trial.number for trial in trials}
        actor_of(claim).begin.remote(trials)  # Ray runs it before the next step
        return True

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its searcher, scheduler and stopper for a restore that never happens.
        return {}


def _last_line(text: str) -> str:
    return text.strip().splitlines()[-1]
