"""The trainings that one of the papers' figures or tables compares."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from sdsp.config import Settings, section
from sdsp.config.trial import TrialConfig
from sdsp.errors import InputError
from sdsp.ledger.records import PlanRecord, StoredConfig
from sdsp.spec.keys import ReproduceConfig
from sdsp.spec.spec import Spec

RATE, SEED = "training.learning_rate", "training.seed"


@dataclass(frozen=True)
class Variant:
    """One bar, point or table row: a model's config, trained over several seeds."""

    model: str
    config: StoredConfig
    seeds: list[int]
    candidates: list[StoredConfig]  # trainings of the first seed; the best one's rate is taken
    point: Settings = field(default_factory=dict)  # what it changes of the model's own config
    varied: str | None = None  # the key whose curve it is on

    @property
    def subset(self) -> list[str] | None:
        return self.config.training.domains

    def at(self, rate: float | None) -> list[TrialConfig]:
        return [self.config | {RATE: rate, SEED: seed} for seed in self.seeds]


_STORED = TypeAdapter(list[Variant])


def as_stored(variants: list[Variant]) -> list[dict[str, Any]]:
    return list(_STORED.dump_python(variants))


def variants_in(plan: PlanRecord) -> list[Variant]:
    return _STORED.validate_python(plan.arms)


def reproduce_config(spec: Spec) -> ReproduceConfig:
    return ReproduceConfig(**section(spec.given, "reproduce"))


def check_budget(name: str, variants: list[Variant], budget: int) -> None:
    most = sum(len(variant.seeds) + max(len(variant.candidates) - 1, 0) for variant in variants)
    if most > budget:
        raise InputError(
            f"{name} takes up to {most:,} trainings on this data, and reproduce.budget is "
            f"{budget:,}. Raise the budget, or lower reproduce.seeds."
        )
