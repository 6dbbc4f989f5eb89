"""A figure or a table as a plan: each arm's rate is chosen on one seed, then the others train."""

import json
from collections.abc import Callable, Mapping, Sequence

from sdsp.config import Settings
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import FINAL, PlanRecord, Record, Trial
from sdsp.plans.keyed_plan import KeyedPlan
from sdsp.plans.paper.variants import RATE, SEED, Variant
from sdsp.training.loop import TrainingUpdate

Lookup = Callable[[Settings], Record | None]
_LONGEST_NAME = 100


def key_of(config: Settings) -> str:
    return json.dumps(config, sort_keys=True)


def lookup_in(trials: Mapping[str, Trial]) -> Lookup:
    """`trials` are by `key_of` their configs."""
    return lambda config: trial.record if (trial := trials.get(key_of(config))) else None


def _has_ended(config: Settings, lookup: Lookup) -> bool:
    record = lookup(config)
    return record is not None and record.state in FINAL


def _is_searching(arm: Variant, lookup: Lookup) -> bool:
    return not all(_has_ended(config, lookup) for config in arm.candidates)


def chosen_rate(arm: Variant, lookup: Lookup) -> float | None:
    """By the validation objective. None until every candidate has ended, or if all diverged."""
    if not arm.candidates:
        return float(arm.config[RATE])
    if _is_searching(arm, lookup):
        return None
    pairs = ((config, lookup(config)) for config in arm.candidates)
    merits = {c[RATE]: record.outcome.objective for c, record in pairs if record and record.outcome}
    return max(merits, key=merits.__getitem__, default=None)


def needed(arms: Sequence[Variant], lookup: Lookup) -> dict[str, Settings]:
    """What is known to be needed: rate searches first, then seed by seed."""
    searches = [config for arm in arms for config in arm.candidates]
    tuned = [arm.at(rate) for arm in arms if (rate := chosen_rate(arm, lookup))]
    by_seed = [own[n] for n in range(max(map(len, tuned), default=0)) for own in tuned if own[n:]]
    return {key_of(config): config for config in searches + by_seed}


def still_to_train(arms: Sequence[Variant], lookup: Lookup) -> dict[str, Settings]:
    """With those that wait for a rate, which have none."""
    configs = list(needed(arms, lookup).values())
    for arm in arms:
        if _is_searching(arm, lookup):
            first_is_a_candidate = arm.at(arm.candidates[0][RATE])[0] in arm.candidates
            configs += arm.at(None)[first_is_a_candidate:]
    return {key_of(c): c for c in configs if not _has_ended(c, lookup)}


def labels_of(config: Settings, arms: Sequence[Variant]) -> dict[str, str]:
    """Its model, and what it changes of that, for people."""
    plain = config | {RATE: None, SEED: None}
    for arm in arms:
        if any(own | {RATE: None, SEED: None} == plain for own in [arm.config, *arm.candidates]):
            point = [f"{key}={json.dumps(value)}" for key, value in arm.point.items()]
            subset = config.get("training.domains")
            return {"model": arm.model, "variant": ", ".join(subset or point)}
    return {"model": config["model.backbone"], "variant": "(no longer asked for)"}


def name_of(config: Settings, arms: Sequence[Variant]) -> str:
    model, variant = labels_of(config, arms).values()
    shown = f" {{{variant[:_LONGEST_NAME]}}}" if variant else ""
    return f"{model[:_LONGEST_NAME]}{shown}, rate {config[RATE]:g}, seed {config[SEED]}"


class ReproductionPlan(KeyedPlan[str]):
    """It keeps no weights."""

    keeps = "test scores"

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        self._searches = {key_of(config) for arm in record.arms for config in arm.candidates}
        self._configs: dict[str, Settings] = {}
        self._want_more()

    def _key(self, config: Settings) -> str:
        return key_of(config)

    def _config(self, key: str) -> Settings:
        return self._configs[key]

    def _want_more(self) -> None:
        wanted = needed(self.record.arms, lookup_in(self._known))
        self._configs |= wanted
        self._want(wanted)

    def _on_end(self, trial: Trial) -> None:
        if key_of(trial.proposal.config) in self._searches:
            self._want_more()

    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        """An oracle in the same folder can then use the subsets' trials as they are."""
        if trial.proposal.config["training.checkpoint"] == "per_domain":
            assert report.test_logits is not None
            self._ledger.write_logits(trial.proposal.trial, report.test_logits)

    def _lacking_files(self) -> list[Trial]:
        return []
