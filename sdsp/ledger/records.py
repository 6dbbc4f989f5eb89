"""What the ledger stores."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from sdsp.config import Settings
from sdsp.data.dataset import DataSummary
from sdsp.protocols.task import Task, headline_of, label_of, objective_of, task_of
from sdsp.spec.space import Space
from sdsp.training.results import Outcome, Validation

# Raise this when the same config and data would train to another result.
NUMERICS_VERSION = 2

State = Literal["complete", "pruned", "diverged", "failed", "running", "interrupted"]
FINAL: tuple[State, ...] = ("complete", "pruned", "diverged")
UNFINISHED: tuple[State, ...] = ("interrupted", "failed")  # the next launch trains these again


def trial_id(config: Settings, data: DataSummary) -> str:
    """A trial is named by what it computes."""
    ratings = [data.ratings] if "training.grading" in config else []
    content = json.dumps([config, data.fingerprint, NUMERICS_VERSION, *ratings], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class PlanRecord:
    name: str
    id: str
    kind: str
    settings: Settings
    space: Space
    data: DataSummary
    numerics: int
    created: float
    launched: float
    # The ledger only stores the rest. Each belongs to one kind of plan.
    arms: list[dict[str, Any]] = field(default_factory=list)  # the variants that a figure compares
    facts: list[dict[str, Any]] = field(default_factory=list)  # its static measurements
    recommended: str | None = None  # the trial whose model a data oracle keeps

    @property
    def task(self) -> Task:
        return task_of(self.settings)

    @property
    def headline(self) -> str:
        return headline_of(self.settings)

    @property
    def is_outdated(self) -> bool:
        """Its trials cannot be compared with any that are trained now, so it gets no more."""
        return self.numerics != NUMERICS_VERSION


@dataclass(frozen=True)
class Proposal:
    number: int
    trial: str
    config: Settings
    params: Settings  # the searched values
    repeats: int | None = None  # the number of the finalist that it trains with another seed
    role: str | None = None  # what it is for, in a kind of plan that has trials of several roles


@dataclass
class Record:
    state: State
    started: float
    finished: float | None = None
    history: list[Validation] = field(default_factory=list)
    outcome: Outcome | None = None
    error: str | None = None
    worker: dict[str, str] = field(default_factory=dict)  # device, threads, process and versions


class Checkpoint(NamedTuple):
    history: list[Validation]  # up to it
    training: bytes


@dataclass
class Trial:
    """A proposal, and what has become of it in its plan."""

    proposal: Proposal
    record: Record

    @property
    def number(self) -> int:
        return self.proposal.number

    @property
    def objective(self) -> float | None:
        """The best so far. A trial that broke down has none, however well it began."""
        if self.record.outcome:
            return self.record.outcome.objective
        if self.record.state in ("diverged", "failed"):
            return None
        return max((point.objective for point in self.record.history), default=None)

    @property
    def measure(self) -> str:
        """What its objective is, for people."""
        by_loss = self.record.history and self.record.history[0].objective < 0
        return "minus log loss" if by_loss else label_of(objective_of(self.proposal.config))

    @property
    def task(self) -> Task:
        return task_of(self.proposal.config)

    def validation_score(self, metric: str) -> float | None:
        """At the best point so far."""
        if self.objective is None:
            return None
        best = max(self.record.history, key=lambda point: point.objective)
        scores = self.record.outcome.validation if self.record.outcome else best.scores
        return scores.overall[metric]


def measure_of(trials: list[Trial]) -> str:
    known = [trial for trial in trials if trial.record.history] or trials
    return known[0].measure if known else "score"


def count_states(trials: list[Trial]) -> dict[str, int]:
    """A finalist's further seeds are no trials of the search, and count only until complete."""
    counted = (t for t in trials if t.proposal.repeats is None or not t.record.outcome)
    counts = Counter(trial.record.state for trial in counted)
    counts["failed"] += counts["diverged"]
    return {state: counts[state] for state in get_args(State) if state != "diverged"}
