"""How a result is shown. Each kind lays its own out once, for all the renderers and for MLflow."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sdsp.config import Settings
from sdsp.ledger.records import Trial
from sdsp.plans.result import PlanResult
from sdsp.render.blocks import Block, Findings, Text
from sdsp.render.text import counts_line

MOST_DOMAINS_AS_SERIES = 8  # with more, MLflow gets a matrix as a file and not as metrics
R = TypeVar("R", bound=PlanResult)


@dataclass
class ParentRun:
    """What a plan's own run in MLflow holds, beside its description and its page."""

    succeeded: bool
    files: dict[str, bytes]
    tags: Settings = field(default_factory=dict)
    params: Settings = field(default_factory=dict)  # MLflow never lets these change
    metrics: dict[str, float | None] = field(default_factory=dict)
    winner: Trial | None = None  # whose scores and provenance it shows


class Layout(ABC, Generic[R]):
    def __init__(self, result: R) -> None:
        self.result = result

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def body(self) -> Iterator[Block]:
        """The tables and figures behind the findings."""

    @abstractmethod
    def figures(self) -> dict[str, bytes]:
        """PNG files, by the names that the body gives them."""

    @abstractmethod
    def parent_run(self, domain_keys: list[str]) -> ParentRun:
        """`domain_keys` are the domains' names as MLflow takes them in a key."""

    def conclusions(self) -> Iterator[Block]:
        result = self.result
        yield Findings(result.doubts, result.findings[len(result.doubts) :])
        yield from (Text(note, "note") for note in result.notes)
        if how_split := result.plan.data.how_split:
            yield Text(how_split, "aside")

    def blocks(self) -> list[Block]:
        result = self.result
        errors = Counter(error.splitlines()[0] for error in result.errors).most_common(3)
        return [
            Text(self.title(), "title"),
            *self.conclusions(),
            Text(f"Plan {result.plan.name}: {counts_line(result.counts)}", "aside"),
            *(Text(f"{count} failed: {error}", "error") for error, count in errors),
            *self.body(),
        ]
