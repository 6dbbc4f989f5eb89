"""A plan's result, whatever its kind."""

from sdsp.analysis.oracle_result import OracleResult
from sdsp.analysis.result import Result
from sdsp.sweep.ledger import Ledger

AnyResult = Result | OracleResult


def read_result(ledger: Ledger, plan: str | None) -> AnyResult:
    record = ledger.plan(plan)
    return (OracleResult if record.kind == "oracle" else Result).read(ledger, record.name)
