"""A figure or a table as a plan: one seed chooses each variant's rate, then the others train."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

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

Lookup = Callable[[TrialConfig], Record | None]


def lookup_in(trials: Mapping[TrialConfig, Trial]) -> Lookup:
    return lambda config: trial.record if (trial := trials.get(config)) else None


def _has_ended(config: TrialConfig, lookup: Lookup) -> bool:
    record = lookup(config)
    return record is not None and record.state in FINAL


def _is_searching(variant: Variant, lookup: Lookup) -> bool:
    return not all(_has_ended(config, lookup) for config in variant.candidates)


def chosen_rate(variant: Variant, lookup: Lookup) -> float | None:
    """By the validation objective. None until every candidate has ended, or if all diverged."""
    if not variant.candidates:
        return variant.config.training.learning_rate
    if _is_searching(variant, lookup):
        return None
    pairs = ((config, lookup(config)) for config in variant.candidates)
    objectives = {
        c.training.learning_rate: record.outcome.objective
        for c, record in pairs
        if record and record.outcome
    }
    return max(objectives, key=objectives.__getitem__, default=None)


def needed(variants: Sequence[Variant], lookup: Lookup) -> list[TrialConfig]:
    """What is known to be needed: rate searches first, then seed by seed."""
    searches = [config for variant in variants for config in variant.candidates]
    tuned = [variant.at(rate) for variant in variants if (rate := chosen_rate(variant, lookup))]
    by_seed = [own[n] for n in range(max(map(len, tuned), default=0)) for own in tuned if own[n:]]
    return list(dict.fromkeys(searches + by_seed))


def still_to_train(variants: Sequence[Variant], lookup: Lookup) -> list[TrialConfig]:
    """Those that wait for a rate search are included, with None for a rate."""
    configs = needed(variants, lookup)
    for variant in variants:
        if _is_searching(variant, lookup):
            first_is_a_candidate = variant.at(variant.candidates[0][RATE])[0] in variant.candidates
            configs += variant.at(None)[first_is_a_candidate:]
    return [config for config in dict.fromkeys(configs) if not _has_ended(config, lookup)]


class ReproductionPlan(KeyedPlan[TrialConfig]):
    """It keeps no weights."""

    keeps = "test scores"

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        self._variants = variants_in(record)
        self._searches = {config for own in self._variants for config in own.candidates}
        self._want_more()

    def describe(self, trial: Trial) -> str:
        return f"{self.record.name}: {super().describe(trial)}"

    def _key(self, proposal: Proposal) -> TrialConfig:
        return proposal.config

    def _config(self, key: TrialConfig) -> TrialConfig:
        return key

    def _want_more(self) -> None:
        self._want(needed(self._variants, lookup_in(self._known)))

    def _on_end(self, trial: Trial) -> None:
        if trial.proposal.config in self._searches:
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
    seconds_for: Callable[[list[TrialConfig]], float],
    slots_for: Callable[[int], int | None],
) -> Iterator[str]:
    """A line for each plan. A training that several need is counted under the first."""

    def record_of(plan: str, config: TrialConfig) -> Record:
        return ledger.record(plan, trial_id(config, data))

    counted: set[TrialConfig] = set()
    new = {}
    for name, variants in plans.items():
        missing = still_to_train(variants, partial(record_of, name))
        new[name] = [config for config in missing if config not in counted]
        counted.update(missing)
    slots, seconds = slots_for(len(counted)), {name: seconds_for(new[name]) for name in plans}
    yield size_of(data)
    for name, variants in plans.items():
        total = len(still_to_train(variants, lambda _: None))
        ahead = work_ahead(len(new[name]), seconds[name], slots)
        takes = f"takes {count_of(total, 'training')}; {ahead}" if total else "trains nothing"
        yield f"{name} {takes}."
    if len(plans) > 1 and counted:
        yield f"In all, {work_ahead(len(counted), sum(seconds.values()), slots)}."
