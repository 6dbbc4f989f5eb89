"""A plan's result, whatever its kind."""

from sdsp.ledger.ledger import Ledger
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.search.result import Result

AnyResult = Result | OracleResult | ExhibitResult
_RESULTS: dict[str, type[AnyResult]] = {"oracle": OracleResult, "reproduce": ExhibitResult}


def read_result(ledger: Ledger, plan: str | None) -> AnyResult:
    record = ledger.plan(plan)
    return _RESULTS.get(record.kind, Result).read(ledger, record.name)
