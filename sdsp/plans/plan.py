"""A plan hands out trials, records what they report, and says whether they go on."""

import logging
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable
from typing import ClassVar

from sdsp.config import Settings
from sdsp.config.identity import trial_id
from sdsp.config.trial import TrialConfig
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import (
    UNFINISHED,
    Checkpoint,
    PlanRecord,
    Proposal,
    Record,
    State,
    Trial,
)
from sdsp.plans.kind import kind_of
from sdsp.training.loop import TrainingUpdate
from sdsp.training.stack import can_stack, same_shape
from sdsp.trials.execution import Assignment, Failure, Message

MOST_LOSSES = 3  # in a row with no new checkpoint; past that, the trial itself is the suspect

log = logging.getLogger(__name__)


class Plan(ABC):
    """Use one only inside `Ledger.launch`."""

    keeps: ClassVar[str]  # what it stores beside the records, for a message

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        self.record, self.kind = record, kind_of(record)
        self.trials = ledger.trials(record.name)
        self.on_change: Callable[[Trial], None] = lambda trial: None
        self._ledger = ledger
        self._waiting = deque(t for t in self.trials if t.record.state in UNFINISHED)
        self._proposed = {trial.proposal.trial for trial in self.trials}
        self._running: dict[int, Record] = {}
        self._started: set[int] = set()
        self._losses: Counter[int] = Counter()

    @property
    @abstractmethod
    def size(self) -> int:
        """How many trials the plan means to have."""

    @abstractmethod
    def _propose(self) -> Trial | None:
        """`_add` one more trial; None when the plan has no more."""

    @abstractmethod
    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        """Store what the plan needs of a trial, before its complete record is."""

    @abstractmethod
    def _lacking_files(self) -> list[Trial]:
        """Trials that were completed for a plan which did not keep what this one needs."""

    def _propose_like(self, other: Proposal) -> Trial | None:
        """`_add` one more trial of the same shape, if the plan has one."""
        return None

    def _follow_up(self) -> bool:
        """All trials so far have ended. Returns whether their results made the plan grow."""
        return False

    def _drop_files(self) -> None:  # noqa: B027
        """A complete record has been stored."""

    def _should_prune(self, trial: Trial) -> bool:
        return False

    def _on_start(self, trial: Trial) -> None:  # noqa: B027
        """A trial is about to train, for the first time in this launch."""

    def _on_end(self, trial: Trial) -> None:  # noqa: B027
        """A trial has reached its final state, by training or because its record was there."""

    def describe(self, trial: Trial) -> str:
        """A running trial, for the progress display."""
        return self.kind.name_of(trial).name

    def describe_ending(self, trial: Trial) -> str:
        error = trial.record.error
        return f"{self.describe(trial)}: {error.splitlines()[0] if error else trial.record.state}"

    def describe_best(self) -> list[str]:
        """Lines about what it has found so far."""
        return []

    @property
    def trained_now(self) -> int:
        return len(self._started)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def remaining(self) -> int:
        """At most this many trials are still to start."""
        return len(self._waiting) + max(0, self.size - len(self.trials))

    def has_work(self) -> bool:
        """Whether a trial could start now."""
        self._queue_next()
        while not self._waiting and not self._running and self._follow_up():
            self._queue_next()
        if not self._waiting and not self._running:
            for trial in self._lacking_files():
                if trial.number not in self._started:
                    log.warning(
                        "Trial %d lacks its %s; training it again.", trial.number, self.keeps
                    )
                    self._waiting.append(trial)
        return bool(self._waiting)

    def start(self) -> Assignment:
        """The next trial to train, given `has_work`."""
        trial = self._waiting.popleft()
        saved = self._ledger.checkpoint(self.record.name, trial.proposal.trial)
        history, training = saved or ([], None)
        self._running[trial.number] = Record("running", time.time(), history=history)
        if trial.record.state != "complete" and trial.number not in self._started:
            self._on_start(trial)
        self._started.add(trial.number)
        self._save(trial)
        config = trial.proposal.config
        return Assignment(trial.number, config, training, list(config.plugins().values()))

    def start_stack(self, most: int) -> list[Assignment]:
        """The next trial, and others of its shape that can train stacked with it."""
        first = self._waiting[0].proposal
        stack = [self.start()]
        while len(stack) < most and can_stack(first.config):
            alike = (t for t in self._waiting if same_shape(t.proposal.config, first.config))
            if trial := next(alike, None):
                self._waiting.remove(trial)
                self._waiting.appendleft(trial)
                stack.append(self.start())
            elif len(self.trials) < self.size and (trial := self._propose_like(first)):
                self._enter(trial)
            else:
                break
        return stack

    def receive(self, number: int, message: Message) -> bool:
        """Record a running trial's message. Returns whether the trial should go on."""
        trial, record = self.trials[number], self._running[number]
        if isinstance(message, Failure) and message.lost and self._losses[number] < MOST_LOSSES:
            self._requeue(trial)
            return False
        if isinstance(message, Failure):
            record.error, record.worker = message.error, message.worker or record.worker
            self._end(trial, "diverged" if message.diverged else "failed")
            return False
        report, record.worker = message
        record.history.append(report.validation)
        if report.outcome:
            record.outcome = report.outcome
            self._end(trial, "complete", report)
        elif trial.record is record and self._should_prune(trial):
            self._end(trial, "pruned")
        else:
            self._save(trial)
            if report.checkpoint:
                checkpoint = Checkpoint(record.history, report.checkpoint)
                self._ledger.write_checkpoint(self.record.name, trial.proposal.trial, checkpoint)
                self._losses.pop(number, None)
        return record.state == "running"

    def _queue_next(self) -> None:
        while not self._waiting and len(self.trials) < self.size and (trial := self._propose()):
            self._enter(trial)

    def _enter(self, proposed: Trial) -> None:
        if proposed.record.state == "complete":
            self._on_end(proposed)
            self.on_change(proposed)
        else:
            self._waiting.append(proposed)

    def _requeue(self, trial: Trial) -> None:
        log.warning("Trial %d lost its worker, and goes to the next free one.", trial.number)
        self._losses[trial.number] += 1
        self._running[trial.number].state = "interrupted"
        self._save(trial)
        del self._running[trial.number]
        self._waiting.appendleft(trial)

    def _add(
        self,
        config: TrialConfig,
        params: Settings,
        repeats: int | None = None,
        role: str | None = None,
    ) -> Trial:
        name = trial_id(config, self.record.data)
        proposal = Proposal(len(self.trials), name, config, params, repeats, role)
        self._ledger.write_proposal(self.record.name, proposal)
        self._proposed.add(proposal.trial)
        self.trials.append(Trial(proposal, self._ledger.record(self.record.name, proposal.trial)))
        return self.trials[-1]

    def _is_new(self, config: TrialConfig) -> bool:
        return trial_id(config, self.record.data) not in self._proposed

    def _end(self, trial: Trial, state: State, last: TrainingUpdate | None = None) -> None:
        record = self._running[trial.number]
        record.state, record.finished = state, time.time()
        first_ending = trial.record is record
        if last:
            trial.record = record
            self._keep_files(trial, last)
        self._save(trial)
        del self._running[trial.number]
        if last:
            # Only now, so that a kill at any moment leaves the recorded winner its weights.
            self._drop_files()
        if first_ending:
            self._on_end(trial)

    def _save(self, trial: Trial) -> None:
        record = self._running[trial.number]
        # Training again for the files alone must not hide the complete record.
        if trial.record.state != "complete" or trial.record is record:
            trial.record = record
            self._ledger.write_record(self.record.name, trial.proposal.trial, record)
            self.on_change(trial)
