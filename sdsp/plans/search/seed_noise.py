"""How far apart two trainings can land for no better reason than their seeds."""

import json
from collections import defaultdict
from dataclasses import dataclass
from statistics import stdev

import numpy as np
from scipy.special import stdtrit

from sdsp.config import Settings
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial

_FEWEST_SEEDS = 3
_BEST_CURVES = 5
_POINTS_AROUND_THE_BEST = 4
_FEWEST_BENDS = 3


@dataclass(frozen=True)
class SeedNoise:
    deviation: float  # of one training's best validation AUC
    seeds: int  # it was measured over; 0 if it comes from the curves

    @property
    def gap(self) -> float:
        """Two equal trainings differ by less, 19 times in 20."""
        quantile = stdtrit(self.seeds - 1 if self.seeds else np.inf, 0.975)
        return float(quantile * 2**0.5 * self.deviation)

    @property
    def source(self) -> str:
        return (
            f"measured over {self.seeds} seeds" if self.seeds else "a lower bound, from the curves"
        )


def seed_noise(ledger: Ledger, plan: PlanRecord, trials: list[Trial]) -> SeedNoise | None:
    """Measured if one of the trials was repeated, as a finalist or by another plan."""
    complete = (trial for trial in trials if trial.record.outcome)
    ranked = sorted(complete, key=lambda trial: -(trial.objective or 0))
    by_seed: dict[str, dict[int, float]] = defaultdict(dict)
    for other in ledger.plans():
        if (other.data.fingerprint, other.numerics) == (plan.data.fingerprint, plan.numerics):
            for trial in ledger.trials(other.name):
                if trial.record.outcome:
                    config, best = trial.proposal.config, max(_curve(trial))
                    by_seed[_setup(config)][config["training.seed"]] = best
    for trial in ranked:
        if len(values := by_seed[_setup(trial.proposal.config)]) >= _FEWEST_SEEDS:
            return SeedNoise(stdev(values.values()), len(values))
    return _from_curves(ranked[:_BEST_CURVES])


def _from_curves(trials: list[Trial]) -> SeedNoise | None:
    """Near its peak, a curve wobbles with the order of the batches: one part of a seed's effect."""
    bends: list[float] = []
    for curve in map(_curve, trials):
        peak = int(np.argmax(curve))
        # The first points are still climbing steeply.
        start = max(peak - _POINTS_AROUND_THE_BEST, peak // 2, 1)
        bends += np.diff(curve[start : peak + _POINTS_AROUND_THE_BEST + 1], 2).tolist()
    if len(bends) < _FEWEST_BENDS:
        return None
    # A second difference of independent noise has six times its variance.
    return SeedNoise(stdev(bends) / 6**0.5, seeds=0)


def _curve(trial: Trial) -> list[float]:
    return [point.objective for point in trial.record.history]


def _setup(config: Settings) -> str:
    return json.dumps(config | {"training.seed": None, "training.checkpoint": None}, sort_keys=True)
