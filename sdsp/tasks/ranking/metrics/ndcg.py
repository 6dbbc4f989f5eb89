"""Normalised discounted cumulative gain, with one relevant item for each row."""

import numpy as np

from sdsp.tasks.ranking.metrics import RankMetric


class NdcgAt5(RankMetric, name="ndcg_at_5"):
    label, cut = "NDCG@5", 5

    def earned(self, ranks: np.ndarray) -> np.ndarray:
        return np.asarray((ranks <= self.cut) / np.log2(ranks.astype(float) + 1))


class NdcgAt10(NdcgAt5, name="ndcg_at_10"):
    label, cut, is_objective = "NDCG@10", 10, True
