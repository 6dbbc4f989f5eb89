"""A plan's result, whatever its kind."""

from sdsp.analysis.oracle_result import OracleResult
from sdsp.analysis.paper.result import ExhibitResult
from sdsp.analysis.result import Result
from sdsp.sweep.ledger import Ledger

AnyResult = Result | OracleResult | ExhibitResult
_RESULTS: dict[str, type[AnyResult]] = {"oracle": OracleResult, "reproduce": ExhibitResult}


def read_result(ledger: Ledger, plan: str | None) -> AnyResult:
    record = ledger.plan(plan)
    return _RESULTS.get(record.kind, Result).read(ledger, record.name)
