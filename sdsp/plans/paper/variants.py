"""The trainings that one of the papers' figures or tables compares."""

from dataclasses import dataclass, field

from sdsp.config import Settings, section
from sdsp.config.trial import TrialConfig
from sdsp.errors import InputError
from sdsp.ledger.records import PlanRecord
from sdsp.spec.keys import ReproduceConfig
from sdsp.spec.spec import Spec

RATE, SEED = "training.learning_rate", "training.seed"


@dataclass(frozen=True)
class Variant:
    """One bar, point or table row: a model's config, trained over several seeds."""

    model: str
    config: TrialConfig
    seeds: list[int]
    candidates: list[Settings]  # trainings of the first seed; the best one's rate is taken
    point: Settings = field(default_factory=dict)  # what it changes of the model's own config
    varied: str | None = None  # the key whose curve it is on

    @property
    def subset(self) -> list[str] | None:
        subset: list[str] | None = self.config.get("training.domains")
        return subset

    def at(self, rate: float | None) -> list[Settings]:
        return [self.config | {RATE: rate, SEED: seed} for seed in self.seeds]


def variants_in(plan: PlanRecord) -> list[Variant]:
    return [Variant(**stored) for stored in plan.arms]


def reproduce_config(spec: Spec) -> ReproduceConfig:
    return ReproduceConfig(**section(spec.given, "reproduce"))


def check_budget(name: str, variants: list[Variant], budget: int) -> None:
    most = sum(len(variant.seeds) + max(len(variant.candidates) - 1, 0) for variant in variants)
    if most > budget:
        raise InputError(
            f"{name} takes up to {most:,} trainings on this data, and reproduce.budget is "
            f"{budget:,}. Raise the budget, or lower reproduce.seeds."
        )
