"""The trainings that one of the papers' figures or tables compares."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from sdsp.config import CHOOSING, Settings, section
from sdsp.config.trial import TrialConfig
from sdsp.errors import InputError
from sdsp.ledger.records import PlanRecord
from sdsp.spec.keys import Exhibit, ReproduceConfig
from sdsp.spec.spec import Spec

RATE, SEED = "training.learning_rate", "training.seed"
_PAPERS_DOMAINS = 3
_UNTRAINED = ("table1", "table4", "table6")

log = logging.getLogger(__name__)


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


def variants_of(models: dict[str, Spec], domains: list[str]) -> list[Variant]:
    """A model that is the same as an earlier one, as a control can be, is left out."""
    variants: list[Variant] = []
    seen: list[Settings] = []
    for name, spec in models.items():
        if _has_too_few_experts(spec.given["reproduce.models"][name], len(domains)):
            log.info("%s is left out: it has fewer experts than there are domains.", name)
            continue
        if (config := spec.trial_config(domains)) not in seen:
            seen.append(config)
            variants += _variants_of_model(name, spec, domains)
    return variants


def _has_too_few_experts(model: Settings, domains: int) -> bool:
    experts = model.get("model.experts")
    return (
        model.get("selection.method") in CHOOSING and isinstance(experts, int) and experts < domains
    )


def check_budget(name: str, variants: list[Variant], budget: int) -> None:
    most = sum(len(variant.seeds) + max(len(variant.candidates) - 1, 0) for variant in variants)
    if most > budget:
        raise InputError(
            f"{name} takes up to {most:,} trainings on this data, and reproduce.budget is "
            f"{budget:,}. Raise the budget, or lower reproduce.seeds."
        )


def _variants_of_model(name: str, spec: Spec, domains: list[str]) -> Iterator[Variant]:
    asked = ReproduceConfig(**section(spec.given, "reproduce"))

    def variant(changes: Settings, tuned_as: Settings) -> Variant:
        config = spec.trial_config(domains, changes)
        if asked.shows in _UNTRAINED:
            return Variant(name, config, seeds=[], candidates=[])
        seeds = [(config.training.seed + index) % 2**32 for index in range(asked.seeds)]
        candidates = [spec.trial_config(domains, tuned_as | {RATE: rate}) for rate in asked.rates]
        return Variant(name, config, seeds, candidates)

    selects = spec.settings()["selection.method"] != "none"
    subsets = _subsets(asked.shows, selects, domains)
    if not subsets:
        yield variant({}, {})
    for subset in subsets:
        # As in an oracle, each domain is scored at its own best point.
        changes = {"training.domains": subset, "training.checkpoint": "per_domain"}
        yield variant(changes, changes if asked.shows == "figure5" else {})
    if asked.shows == "msdcr-sizes" or (asked.shows == "figure3" and selects):
        for key, point in _points(asked.vary, len(domains)):
            if key in spec.settings():
                tuned_as = point if asked.shows == "figure3" else {}
                yield replace(variant(point, tuned_as), point=point, varied=key)


def _subsets(shows: Exhibit | None, selects: bool, domains: list[str]) -> list[list[str]]:
    count, sizes = len(domains), set()
    if shows in ("figure1", "figure5"):
        sizes = {count, 2, 1}
    elif shows == "figure6" and not selects:
        sizes = {count, count - 1}
    return [
        list(own) for size in sorted(sizes, reverse=True) for own in combinations(domains, size)
    ]


def _points(vary: dict[str, list[Any]], domains: int) -> Iterator[tuple[str, Settings]]:
    """One key at a time."""
    for key, values in vary.items():
        for value in values:
            if key == "model.experts" and isinstance(value, int):
                yield key, {key: max(value + domains - _PAPERS_DOMAINS, domains)}
            elif key == "selection.gamma":  # it means another thing when it reaches the backbone
                yield from ((key, {key: value, "selection.detach": on}) for on in (True, False))
            else:
                yield key, {key: value}
