"""A plan hands out trials, records what they report, and says whether they go on."""

import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence

from sdsp.config import Settings
from sdsp.sweep.execution import Failure, Message
from sdsp.sweep.ledger import Ledger
from sdsp.sweep.records import PlanRecord, Proposal, Record, State, Trial, trial_id, winner_of

log = logging.getLogger(__name__)


class Plan(ABC):
    """Use one only inside `Ledger.launch`."""

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        self.record = record
        self.trials = ledger.trials(record.name)
        self.trained_now = 0
        self.on_change: Callable[[Trial], None] = lambda trial: None
        self._ledger = ledger
        self._waiting = deque(t for t in self.trials if t.record.state in ("interrupted", "failed"))
        self._proposed = {trial.proposal.trial for trial in self.trials}
        self._running: dict[int, Record] = {}
        self._started: set[int] = set()
        others = (ledger.trials(plan.name) for plan in ledger.plans() if plan.name != record.name)
        self._other_winners = {w.proposal.trial for w in map(winner_of, others) if w}

    @property
    @abstractmethod
    def size(self) -> int:
        """How many trials the plan means to have."""

    @abstractmethod
    def _propose(self) -> Trial | None:
        """`_add` one more trial; None when the plan has no more."""

    def _should_prune(self, trial: Trial) -> bool:
        return False

    def _on_start(self, trial: Trial) -> None:  # noqa: B027
        """A trial is about to train."""

    def _on_end(self, trial: Trial) -> None:  # noqa: B027
        """A trial has reached its final state, by training or because its record was there."""

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def remaining(self) -> int:
        """At most this many trials are still to start."""
        return len(self._waiting) + max(0, self.size - len(self.trials))

    def has_work(self) -> bool:
        """Whether a trial could start now."""
        while not self._waiting and len(self.trials) < self.size and (trial := self._propose()):
            if trial.record.state == "complete":
                self._on_end(trial)
                self.on_change(trial)
            else:
                self._waiting.append(trial)
        if not self._waiting and not self._running:
            # A trial that lost in another plan, and so has no weights, can win in this one.
            winner = winner_of(self.trials)
            untrained = winner and winner.number not in self._started
            if winner and untrained and not self._ledger.has_model(winner.proposal.trial):
                log.warning("Trial %d wins here; training it again for its weights.", winner.number)
                self._waiting.append(winner)
        return bool(self._waiting)

    def start(self) -> Proposal:
        """The next trial to train, given `has_work`."""
        trial = self._waiting.popleft()
        self._started.add(trial.number)
        self._running[trial.number] = Record("running", started=time.time())
        self.trained_now += 1
        if trial.record.state != "complete":
            self._on_start(trial)
        self._save(trial)
        return trial.proposal

    def receive(self, number: int, message: Message) -> bool:
        """Record a running trial's message. Returns whether the trial should go on."""
        trial, record = self.trials[number], self._running[number]
        if isinstance(message, Failure):
            record.error = message.error
            self._end(trial, "diverged" if message.diverged else "failed")
            return False
        report, record.worker = message
        record.history.append(report.validation)
        if report.outcome and report.model:
            record.outcome = report.outcome
            self._end(trial, "complete", report.model)
        elif trial.record is record and self._should_prune(trial):
            self._end(trial, "pruned")
        else:
            self._save(trial)
        return record.state == "running"

    def _add(self, config: Settings, params: Settings) -> Trial:
        proposal = Proposal(len(self.trials), trial_id(config, self.record.data), config, params)
        self._ledger.write_proposal(self.record.name, proposal)
        self._proposed.add(proposal.trial)
        self.trials.append(Trial(proposal, self._ledger.record(self.record.name, proposal.trial)))
        return self.trials[-1]

    def _is_new(self, config: Settings) -> bool:
        return trial_id(config, self.record.data) not in self._proposed

    def _end(self, trial: Trial, state: State, model: dict[str, bytes] | None = None) -> None:
        record = self._running[trial.number]
        record.state, record.finished = state, time.time()
        first_ending = trial.record is record
        wins = False
        if model:
            trial.record = record
            if wins := winner_of(self.trials) is trial:
                self._ledger.write_model(trial.proposal.trial, model)
        self._save(trial)
        del self._running[trial.number]
        if wins:
            # Only now, so that a kill at any moment leaves the recorded winner its weights.
            for loser in self._proposed - self._other_winners - {trial.proposal.trial}:
                self._ledger.delete_model(loser)
        if first_ending:
            self._on_end(trial)

    def _save(self, trial: Trial) -> None:
        record = self._running[trial.number]
        # Training again for the weights alone must not hide the complete record.
        if trial.record.state != "complete" or trial.record is record:
            trial.record = record
            self._ledger.write_record(self.record.name, trial.proposal.trial, record)
            self.on_change(trial)


class ListPlan(Plan):
    """Trains the given distinct configs, and prunes none."""

    def __init__(self, ledger: Ledger, record: PlanRecord, configs: Sequence[Settings]) -> None:
        super().__init__(ledger, record)
        self._new = deque(config for config in configs if self._is_new(config))
        self._size = len(self.trials) + len(self._new)

    @property
    def size(self) -> int:
        return self._size

    def _propose(self) -> Trial:
        return self._add(self._new.popleft(), {})
