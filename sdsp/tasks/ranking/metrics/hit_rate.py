"""The share of held-out items that are ranked among the first few."""

import numpy as np

from sdsp.tasks.ranking.metrics import RankMetric


class HitRateAt5(RankMetric, name="hr_at_5"):
    label, cut = "HR@5", 5

    def earned(self, ranks: np.ndarray) -> np.ndarray:
        return np.asarray(ranks <= self.cut, float)


class HitRateAt10(HitRateAt5, name="hr_at_10"):
    label, cut, in_tables = "HR@10", 10, True
