"""Which of the ways to save time a training takes. docs/method.md describes them."""

from itertools import compress
from typing import NamedTuple

from sdsp.config import Settings, TrainingConfig
from sdsp.data.dataset import Dataset
from sdsp.models import model_of
from sdsp.operators.compiling import can_compile, has_bfloat16
from sdsp.protocols.task import RANKING, task_of

ROWS_WORTH_COMPILING = 100_000  # on fewer, a training is over before Numba has repaid its start
_RANKED_ROW = 10  # with its negative and its share of a history, it counts as so many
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


def approximations_on_a_cpu(settings: Settings, data: Dataset) -> Approximations:
    work = len(data.splits["train"].labels) * (_RANKED_ROW if task_of(settings) is RANKING else 1)
    compiles = work >= ROWS_WORTH_COMPILING and can_compile()
    # A trial's config names this key only if it is false.
    if settings.get("training.exact", True) or not compiles:
        return Approximations(compiles)
    batch_size = settings.get("training.batch_size", TrainingConfig.batch_size)
    fewest = max(LARGE_TABLE, _TABLE_ROWS_PER_EXAMPLE * batch_size)
    has_prototypes = settings.get("selection.method", "sdsp") == "sdsp"
    return Approximations(
        compiled=True,
        fewer_prototype_steps=has_prototypes and settings.get("selection.detach", True),
        bfloat16=has_bfloat16() and bool(model_of(settings).low_precision),
        lazy_rows=data.embedding_rows > fewest,
    )
