"""Which of the ways to save time a training takes. docs/method.md describes them."""

from itertools import compress
from typing import NamedTuple

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.operators.compiling import can_compile, has_bfloat16

ROWS_WORTH_COMPILING = 100_000  # on fewer, a training is over before Numba has repaid its start
LARGE_TABLE = 2**15  # rows
_TABLE_ROWS_PER_EXAMPLE = 12  # with fewer, updating every row costs less than finding those used


class Approximations(NamedTuple):
    compiled: bool = False
    fewer_prototype_steps: bool = False
    bfloat16: bool = False
    lazy_rows: bool = False

    def __str__(self) -> str:
        taken = {
            "bfloat16": self.bfloat16,
            "lazy embeddings": self.lazy_rows,
            "fewer prototype steps": self.fewer_prototype_steps,
        }
        return ", ".join(compress(taken, taken.values())) or "none"


def approximations_on_a_cpu(config: TrialConfig, data: Dataset) -> Approximations:
    work = len(data.splits["train"].labels) * config.task.work_per_row
    compiles = work >= ROWS_WORTH_COMPILING and can_compile()
    if config.training.exact or not compiles:
        return Approximations(compiles)
    fewest = max(LARGE_TABLE, _TABLE_ROWS_PER_EXAMPLE * config.training.batch_size)
    return Approximations(
        compiled=True,
        fewer_prototype_steps=config.method.can_learn_sparingly,
        bfloat16=has_bfloat16() and bool(config.model_class.low_precision),
        lazy_rows=data.embedding_rows > fewest,
    )
