"""What the ledger stores."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import PlainSerializer, PlainValidator

from sdsp.config import Settings
from sdsp.config.identity import NUMERICS_VERSION, read_config, stored_form, with_former_defaults
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import DataSummary
from sdsp.protocols.metric import Metric
from sdsp.protocols.task import Task, task_of
from sdsp.spec.space import Space
from sdsp.training.results import Outcome, Validation

StoredConfig = Annotated[TrialConfig, PlainValidator(read_config), PlainSerializer(stored_form)]
State = Literal["complete", "pruned", "diverged", "failed", "running", "interrupted"]
FINAL: tuple[State, ...] = ("complete", "pruned", "diverged")
UNFINISHED: tuple[State, ...] = ("interrupted", "failed")  # the next launch trains these again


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
    def objective(self) -> Metric:
        return self.task.metrics[with_former_defaults(self.settings)["training.objective"]]

    @property
    def headline(self) -> str:
        return self.objective.headline

    @property
    def is_outdated(self) -> bool:
        """Its trials cannot be compared with any that are trained now, so it gets no more."""
        return self.numerics != NUMERICS_VERSION


@dataclass(frozen=True)
class Proposal:
    number: int
    trial: str
    config: StoredConfig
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
        return "minus log loss" if by_loss else self.proposal.config.objective.label

    @property
    def task(self) -> Task:
        return self.proposal.config.task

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
