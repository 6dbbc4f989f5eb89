"""What any plan has in the ledger."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sdsp.ledger.ledger import Ledger
from sdsp.ledger.migrations import add_auc_within_domains
from sdsp.ledger.records import PlanRecord, Trial, count_states


@dataclass(frozen=True, repr=False)
class PlanResult:
    ledger: Ledger
    plan: PlanRecord
    records: list[Trial]
    trained_now: int = 0

    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        record = ledger.plan(plan)
        return cls(ledger, record, ledger.trials(record.name), trained_now)

    def refreshed(self) -> "PlanResult":
        """As the ledger has it now. Trials that had ended are not read again."""
        name = self.plan.name
        records = self.ledger.trials(name, known=self.records)
        return replace(self, plan=self.ledger.plan(name), records=records)

    def __post_init__(self) -> None:
        if self.plan.is_outdated:
            add_auc_within_domains(self.records, self.plan.data)

    @property
    def doubts(self) -> list[str]:
        """Reasons not to believe it. Its findings begin with them."""
        return []

    @property
    def findings(self) -> list[str]:
        return self.doubts

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the findings."""
        return self.plan.data.caveats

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
            "split": self.plan.data.how_split or None,
            "dropped": self.plan.data.dropped,
            "trials": self.counts,
            "trained_now": self.trained_now,
            "doubts": self.doubts,
            "findings": self.findings,
            "notes": self.notes,
            "best": None,
        }

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.counts.items() if count)
        return f"<sdsp result of {self.plan.name!r} in {self.ledger.name}: {counts}>"
