"""A figure or a table as a plan: each arm's rate is chosen on one seed, then the others train."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from sdsp.config import Settings
from sdsp.spec.arms import RATE, SEED, Arm
from sdsp.sweep.ledger import Ledger
from sdsp.sweep.plan import Plan
from sdsp.sweep.records import FINAL, UNFINISHED, PlanRecord, Record, Trial
from sdsp.training.loop import Report

Lookup = Callable[[Settings], Record | None]
_LONGEST_NAME = 100


def key_of(config: Settings) -> str:
    return json.dumps(config, sort_keys=True)


def lookup_in(trials: Iterable[Trial]) -> Lookup:
    records = {key_of(trial.proposal.config): trial.record for trial in trials}
    return lambda config: records.get(key_of(config))


def chosen_rate(arm: Arm, lookup: Lookup) -> float | None:
    """By the validation objective. None until every candidate has ended, or if all diverged."""
    if not arm.candidates:
        return float(arm.config[RATE])
    records = [lookup(config) for config in arm.candidates]
    if not all(record and record.state in FINAL for record in records):
        return None
    pairs = zip(arm.candidates, records, strict=True)
    merits = {c[RATE]: record.outcome.objective for c, record in pairs if record and record.outcome}
    return max(merits, key=merits.__getitem__, default=None)


def needed(arms: Sequence[Arm], lookup: Lookup) -> list[Settings]:
    """What is known to be needed: rate searches first, then seed by seed."""
    searches = [config for arm in arms for config in arm.candidates]
    tuned = [arm.at(rate) for arm in arms if (rate := chosen_rate(arm, lookup))]
    by_seed = [own[n] for n in range(max(map(len, tuned), default=0)) for own in tuned if own[n:]]
    return list({key_of(config): config for config in searches + by_seed}.values())


def still_to_train(arms: Sequence[Arm], lookup: Lookup) -> dict[str, Settings]:
    """With those that wait for a rate, which have none."""
    configs = needed(arms, lookup)
    for arm in arms:
        searching = any(not (r := lookup(c)) or r.state not in FINAL for c in arm.candidates)
        if searching:
            first_is_a_candidate = arm.at(arm.candidates[0][RATE])[0] in arm.candidates
            configs += arm.at(None)[first_is_a_candidate:]
    return {key_of(c): c for c in configs if not (record := lookup(c)) or record.state not in FINAL}


def labels_of(config: Settings, arms: Sequence[Arm]) -> dict[str, str]:
    """Its model, and what it changes of that, for people."""
    plain = config | {RATE: None, SEED: None}
    for arm in arms:
        if any(own | {RATE: None, SEED: None} == plain for own in [arm.config, *arm.candidates]):
            point = [f"{key}={json.dumps(value)}" for key, value in arm.point.items()]
            subset = config.get("training.domains")
            return {"model": arm.model, "variant": ", ".join(subset or point)}
    return {"model": config["model.backbone"], "variant": "(no longer asked for)"}


def name_of(config: Settings, arms: Sequence[Arm]) -> str:
    model, variant = labels_of(config, arms).values()
    shown = f" {{{variant[:_LONGEST_NAME]}}}" if variant else ""
    return f"{model[:_LONGEST_NAME]}{shown}, rate {config[RATE]:g}, seed {config[SEED]}"


class ReproductionPlan(Plan):
    """It prunes nothing and keeps no weights."""

    keeps = "test scores"

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        self._known = {key_of(trial.proposal.config): trial for trial in self.trials}
        self._wanted: set[str] = set()
        self._new: deque[Settings] = deque()
        self._searches = {key_of(config) for arm in record.arms for config in arm.candidates}
        self._waiting.clear()  # an earlier launch may have asked for other models or seeds
        self._want_more()

    @property
    def size(self) -> int:
        return len(self.trials) + len(self._new)

    def _lookup(self, config: Settings) -> Record | None:
        trial = self._known.get(key_of(config))
        return trial.record if trial else None

    def _want_more(self) -> None:
        for config in needed(self.record.arms, self._lookup):
            if (key := key_of(config)) in self._wanted:
                continue
            self._wanted.add(key)
            if key not in self._known:
                self._new.append(config)
            elif self._known[key].record.state in UNFINISHED:
                self._waiting.append(self._known[key])

    def _propose(self) -> Trial:
        config = self._new.popleft()
        trial = self._known[key_of(config)] = self._add(config, {})
        return trial

    def _on_end(self, trial: Trial) -> None:
        if key_of(trial.proposal.config) in self._searches:
            self._want_more()

    def _keep_files(self, trial: Trial, report: Report) -> None:
        """An oracle in the same folder can then use the subsets' trials as they are."""
        if trial.proposal.config["training.checkpoint"] == "per_domain":
            assert report.test_logits is not None
            self._ledger.write_logits(trial.proposal.trial, report.test_logits)

    def _lacking_files(self) -> list[Trial]:
        return []
