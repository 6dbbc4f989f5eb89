"""The paper's ablation that measures distances between mean representations."""

from collections.abc import Sequence

from sdsp.selection.distances import Measure
from sdsp.selection.nearest import NearestMethod


class Average(NearestMethod, name="average"):
    stackable = True

    def new_measure(self, quotas: Sequence[int], signed: bool) -> Measure:
        return Measure(quotas)
