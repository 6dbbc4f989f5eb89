"""When a search gives up on a trial: it is behind the complete ones, and is not catching up."""

import math

import numpy as np

from sdsp.config.sections import USUAL_EPOCHS
from sdsp.ledger.records import Trial

_MOST_GRACE = 3  # a slow learner gets at most this many times search.prune_after epochs


class Pruner:
    def __init__(self, after: float) -> None:
        self._after = after
        self._curves: list[np.ndarray] = []
        self._medians: dict[float, float] = {}
        self._best, self._best_step_size = -math.inf, 0.0

    def learn(self, complete: Trial) -> None:
        self._curves.append(curve := _best_so_far(complete))
        self._medians.clear()
        if curve[1, -1] > self._best:
            self._best, self._best_step_size = curve[1, -1], _step_size(complete)

    def gives_up(self, trial: Trial) -> bool:
        curve = _best_so_far(trial)
        first, now = curve[0, 0], curve[0, -1]
        # Small steps can take epochs to leave the first plateau, and still end highest.
        grace = min(max(math.sqrt(self._best_step_size / _step_size(trial)), 1), _MOST_GRACE)
        if not self._curves or now < self._after * grace:
            return False
        gap, earlier = (self._median(e) - np.interp(e, *curve) for e in (now, max(now / 2, first)))
        last = trial.proposal.config.training.max_epochs or USUAL_EPOCHS
        doublings_left = math.log2(last / now)
        # It goes on if, closing the gap at its recent pace, it would catch up before the end.
        return bool(gap > max(earlier - gap, 0) * max(doublings_left, 0))

    def _median(self, epoch: float) -> float:
        if epoch not in self._medians:
            self._medians[epoch] = float(np.median([np.interp(epoch, *c) for c in self._curves]))
        return self._medians[epoch]


def _best_so_far(trial: Trial) -> np.ndarray:
    """[2, validations]: the epochs, and the best objective by each."""
    epochs, objectives = zip(*((p.epoch, p.objective) for p in trial.record.history), strict=True)
    return np.array([epochs, np.maximum.accumulate(objectives)])


def _step_size(trial: Trial) -> float:
    """In proportion to how far Adam can move a weight in an epoch."""
    config = trial.proposal.config
    return config.training.learning_rate / config.training.batch_size
