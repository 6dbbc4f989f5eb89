"""How far apart two trainings can land for no better reason than their seeds."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import stdev

from sdsp.config.trial import TrialConfig
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.stats.intervals import gap_between_two

_FEWEST_SEEDS = 3
_ANY_SEED = {"training.seed": None, "training.checkpoint": None}


@dataclass(frozen=True)
class SeedNoise:
    deviation: float  # of one training's best validation AUC
    seeds: int  # it was measured over

    @property
    def gap(self) -> float:
        """Two equal trainings differ by less, 19 times in 20."""
        return gap_between_two(self.deviation, self.seeds)


def seed_noise(ledger: Ledger, plan: PlanRecord, trials: list[Trial]) -> SeedNoise | None:
    """Measured if one of the trials was repeated, as a finalist or by another plan."""
    complete = (trial for trial in trials if trial.record.outcome)
    ranked = sorted(complete, key=lambda trial: -(trial.objective or 0))
    by_seed: dict[TrialConfig, dict[int, float]] = defaultdict(dict)
    for other in ledger.plans():
        if (other.data.fingerprint, other.numerics) == (plan.data.fingerprint, plan.numerics):
            for trial in ledger.trials(other.name):
                if trial.record.outcome:
                    config = trial.proposal.config
                    best = max(point.objective for point in trial.record.history)
                    by_seed[config | _ANY_SEED][config.training.seed] = best
    for trial in ranked:
        if len(values := by_seed[trial.proposal.config | _ANY_SEED]) >= _FEWEST_SEEDS:
            return SeedNoise(stdev(values.values()), len(values))
    return None
