"""What a training reports. Lists over domains follow the data's order; None means undefined."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sdsp.protocols.metric import Metric, ScoredRows

Matrix = list[list[float | None]]


def as_matrix(values: np.ndarray) -> Matrix:
    return [[value if math.isfinite(value) else None for value in row] for row in values.tolist()]


@dataclass(frozen=True)
class Scores:
    overall: dict[str, float | None]  # metric -> value
    by_domain: dict[str, list[float | None]]
    gates: Matrix | None = None  # [taking, giving]: how open a ranker's are, over these users

    @classmethod
    def of(cls, metrics: Iterable[Metric], rows: ScoredRows, counts: Iterable[int]) -> Self:
        """`rows` are grouped by domain, with so many of each."""
        known = [own for own in metrics if rows.users is not None or not own.needs_users]
        domains = rows.by_domain(counts)
        each = {m.name: list(map(m.score, domains)) for m in known if m.in_one_domain == m.name}
        return cls(
            {metric.name: metric.overall(rows, each[metric.in_one_domain]) for metric in known},
            {name: [own.value for own in scores] for name, scores in each.items()},
        )


@dataclass(frozen=True)
class Validation:
    """A point of the training curve."""

    epoch: float  # epochs trained so far
    time: float  # Unix seconds
    seconds: float  # since the last point, this validation included
    objective: float  # higher is better
    train_loss: float
    scores: Scores
    selected: list[list[bool]]  # whom each domain learned from, up to here
    selections: int  # rounds of selection made before this point
    distances: Matrix | None
    epsilon: float | None


@dataclass(frozen=True)
class ValidationScores:
    """Each domain's best validation objective, and what it takes to compare two trainings'."""

    merits: list[float | None]  # the objectives; records store them under this name
    # How far each group of a domain's users moves that. Empty for a domain with too few rows.
    influences: list[list[float]] | None = None
    scarce: list[int] | None = None  # each domain's rows of its rarer label, in a fold

    def judges(self, domain: int) -> bool:
        has_rows = not self.influences or bool(self.influences[domain])
        return has_rows and self.merits[domain] is not None


@dataclass(frozen=True)
class FoldOutcome:
    rows: dict[str, list[int]]  # this and the next are as in a `DataSummary`
    positives: dict[str, list[int]]
    judged: dict[str, ValidationScores]  # on the judged rows, by metric


@dataclass(frozen=True)
class Swaps:
    """How well the model of one domain alone scores each domain's rows. No test row is read."""

    skills: list[float | None]  # the score, less that of guessing
    errors: list[float]  # standard ones


@dataclass(frozen=True)
class Estimate:
    """Of transfer. Earlier releases stored one as the outcome of a trial of its own."""

    gains: dict[str, Matrix]  # by the measure that it stands in for
    seconds: float


@dataclass(frozen=True)
class Check:
    """How far a click model's test scores can be trusted."""

    predicted_over_actual: list[float | None]  # positives, in each domain
    overall_predicted_over_actual: float | None
    errors: list[float]  # the standard error of each domain's AUC
    overall_error: float  # and of the AUC within domains


@dataclass(frozen=True)
class Outcome:
    """The best point of a finished training."""

    objective: float
    validation: Scores
    test: Scores
    best_points: list[int]  # for each domain, the index of the validation whose weights it keeps
    unreliable: list[int]  # domains with fewer rows in a batch than prototypes
    parameters: int
    out_of_epochs: bool = False  # it reached its last epoch while still improving
    influences: list[list[float]] | None = (
        None  # as in a `ValidationScores`, with per-domain checkpoints
    )
    estimate: Estimate | None = None
    check: Check | None = None
    fold: FoldOutcome | None = None  # `test` is then of the fold's judged rows
    swaps: Swaps | None = None
