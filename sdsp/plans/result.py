"""What any plan has in the ledger."""

from dataclasses import dataclass
from typing import Any, Self

from sdsp.ledger.ledger import Ledger
from sdsp.ledger.migrations import add_auc_within_domains
from sdsp.ledger.records import PlanRecord, Trial, count_states


@dataclass(frozen=True, repr=False)
class PlanState:
    ledger: Ledger
    plan: PlanRecord
    records: list[Trial]
    trained_now: int = 0

    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        record = ledger.plan(plan)
        return cls(ledger, record, ledger.trials(record.name), trained_now)

    def __post_init__(self) -> None:
        if self.plan.is_outdated:
            add_auc_within_domains(self.records, self.plan.data)

    @property
    def doubts(self) -> list[str]:
        """Reasons not to believe it. Its findings begin with them."""
        return []

    @property
    def counts(self) -> dict[str, int]:
        return count_states(self.records)

    @property
    def errors(self) -> list[str]:
        return [trial.record.error for trial in self.records if trial.record.error]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "plan": self.plan.name,
            "domains": self.plan.data.domains,
            "rows": {split: sum(counts) for split, counts in self.plan.data.rows.items()},
            "dropped": self.plan.data.dropped,
            "trials": self.counts,
            "trained_now": self.trained_now,
            "doubts": self.doubts,
        }

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.counts.items() if count)
        return f"<sdsp result of {self.plan.name!r} in {self.ledger.name}: {counts}>"
