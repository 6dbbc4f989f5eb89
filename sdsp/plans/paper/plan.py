"""A figure or a table as a plan: one seed chooses each variant's rate, then the others train."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from sdsp.config import Settings
from sdsp.config.identity import trial_id
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import DataSummary
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import FINAL, PlanRecord, Proposal, Record, Trial
from sdsp.plans.keyed_plan import KeyedPlan
from sdsp.plans.paper.variants import RATE, Variant, variants_in
from sdsp.plans.progress import size_of, work_ahead
from sdsp.training.loop import TrainingUpdate
from sdsp.wording import count_of

Lookup = Callable[[Settings], Record | None]


def key_of(config: TrialConfig) -> str:
    return json.dumps(config, sort_keys=True)


def lookup_in(trials: Mapping[str, Trial]) -> Lookup:
    """`trials` are by `key_of` their configs."""
    return lambda config: trial.record if (trial := trials.get(key_of(config))) else None


def _has_ended(config: TrialConfig, lookup: Lookup) -> bool:
    record = lookup(config)
    return record is not None and record.state in FINAL


def _is_searching(variant: Variant, lookup: Lookup) -> bool:
    return not all(_has_ended(config, lookup) for config in variant.candidates)


def chosen_rate(variant: Variant, lookup: Lookup) -> float | None:
    """By the validation objective. None until every candidate has ended, or if all diverged."""
    if not variant.candidates:
        return float(variant.config.training.learning_rate)
    if _is_searching(variant, lookup):
        return None
    pairs = ((config, lookup(config)) for config in variant.candidates)
    objectives = {
        c[RATE]: record.outcome.objective for c, record in pairs if record and record.outcome
    }
    return max(objectives, key=objectives.__getitem__, default=None)


def needed(variants: Sequence[Variant], lookup: Lookup) -> dict[str, Settings]:
    """What is known to be needed: rate searches first, then seed by seed."""
    searches = [config for variant in variants for config in variant.candidates]
    tuned = [variant.at(rate) for variant in variants if (rate := chosen_rate(variant, lookup))]
    by_seed = [own[n] for n in range(max(map(len, tuned), default=0)) for own in tuned if own[n:]]
    return {key_of(config): config for config in searches + by_seed}


def still_to_train(variants: Sequence[Variant], lookup: Lookup) -> dict[str, Settings]:
    """Those that wait for a rate search are included, with None for a rate."""
    configs = list(needed(variants, lookup).values())
    for variant in variants:
        if _is_searching(variant, lookup):
            first_is_a_candidate = variant.at(variant.candidates[0][RATE])[0] in variant.candidates
            configs += variant.at(None)[first_is_a_candidate:]
    return {key_of(c): c for c in configs if not _has_ended(c, lookup)}


class ReproductionPlan(KeyedPlan[str]):
    """It keeps no weights."""

    keeps = "test scores"

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        self._variants = variants_in(record)
        self._searches = {key_of(config) for own in self._variants for config in own.candidates}
        self._configs: dict[str, Settings] = {}
        self._want_more()

    def describe(self, trial: Trial) -> str:
        return f"{self.record.name}: {super().describe(trial)}"

    def _key(self, proposal: Proposal) -> str:
        return key_of(proposal.config)

    def _config(self, key: str) -> TrialConfig:
        return self._configs[key]

    def _want_more(self) -> None:
        wanted = needed(self._variants, lookup_in(self._known))
        self._configs |= wanted
        self._want(wanted)

    def _on_end(self, trial: Trial) -> None:
        if key_of(trial.proposal.config) in self._searches:
            self._want_more()

    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        """The intervals of gains need them, and an oracle in the folder can use them too."""
        assert report.test_logits is not None
        self._ledger.write_logits(trial.proposal.trial, report.test_logits)

    def _lacking_files(self) -> list[Trial]:
        """A trial without test scores is not trained again: its gains cover seeds only."""
        return []


def announcement(
    plans: Mapping[str, list[Variant]],
    ledger: Ledger,
    data: DataSummary,
    seconds_for: Callable[[list[Settings]], float],
    slots_for: Callable[[int], int | None],
) -> Iterator[str]:
    """A line for each plan. A training that several need is counted under the first."""

    def record_of(plan: str, config: TrialConfig) -> Record:
        return ledger.record(plan, trial_id(config, data))

    counted: dict[str, Settings] = {}
    new = {}
    for name, variants in plans.items():
        missing = still_to_train(variants, partial(record_of, name))
        new[name] = [config for key, config in missing.items() if key not in counted]
        counted |= missing
    slots, seconds = slots_for(len(counted)), {name: seconds_for(new[name]) for name in plans}
    yield size_of(data)
    for name, variants in plans.items():
        total = len(still_to_train(variants, lambda _: None))
        ahead = work_ahead(len(new[name]), seconds[name], slots)
        takes = f"takes {count_of(total, 'training')}; {ahead}" if total else "trains nothing"
        yield f"{name} {takes}."
    if len(plans) > 1 and counted:
        yield f"In all, {work_ahead(len(counted), sum(seconds.values()), slots)}."
