"""Which of the ways to save time a training takes. docs/method.md describes them."""

from typing import NamedTuple

from sdsp.config import TrainingConfig
from sdsp.operators.compiling import can_compile, has_bfloat16

ROWS_WORTH_COMPILING = 100_000  # on fewer, a training is over before Numba has repaid its start
LARGE_TABLE = 2**15  # rows
_TABLE_ROWS_PER_EXAMPLE = 12  # with fewer, updating every row costs less than finding those used


class Shortcuts(NamedTuple):
    compiled: bool = False
    exact: bool = True
    bfloat16: bool = False
    lazy_rows: bool = False


def shortcuts_on_a_cpu(config: TrainingConfig, rows: int, table_rows: int) -> Shortcuts:
    compiles = rows >= ROWS_WORTH_COMPILING and can_compile()
    if config.exact or not compiles:
        return Shortcuts(compiles)
    is_large = table_rows > max(LARGE_TABLE, _TABLE_ROWS_PER_EXAMPLE * config.batch_size)
    return Shortcuts(compiled=True, exact=False, bfloat16=has_bfloat16(), lazy_rows=is_large)
