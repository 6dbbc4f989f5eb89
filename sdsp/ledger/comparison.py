"""How a search's winner stands against its rivals, as the ledger stores it. None is undefined."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Standing:
    score: float | None
    gain: float | None = None  # the winner's score less this one
    half_width: float | None = None  # of the gain's 95% interval over users

    @property
    def sign(self) -> int:
        """+1 if the winner is ahead beyond the interval, -1 if it is behind, and otherwise 0."""
        if self.gain is None or self.half_width is None or abs(self.gain) <= self.half_width:
            return 0
        return 1 if self.gain > 0 else -1


@dataclass(frozen=True)
class Standings:
    """On the rows of one split."""

    overall: dict[str, Standing]  # by metric
    by_domain: list[Standing]  # in the task's main metric


@dataclass(frozen=True)
class Entry:
    label: str
    splits: dict[str, Standings]
    sampled_rows: int | None = None  # if it was not fitted on all the training rows


@dataclass(frozen=True)
class Comparison:
    trial: str  # the winner, for which alone this holds
    winner: Entry
    rivals: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # a rival's label -> why it has no entry
