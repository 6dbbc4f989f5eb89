"""The paper's ablation that ignores distances."""

import numpy as np

from sdsp.protocols.method import ChoosingMethod, Round


class Random(ChoosingMethod, name="random"):
    stackable = True

    def choose(self, known: Round) -> np.ndarray:
        return known.random.random(known.selected.shape) < 0.5
