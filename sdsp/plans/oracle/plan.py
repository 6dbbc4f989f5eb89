"""An oracle as a plan: every run of its design, over paired seeds, never pruned."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import get_args

import numpy as np

from sdsp.config import Settings
from sdsp.config.identity import trial_id
from sdsp.config.trial import FOLD, TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.data.folds import Fold, fold_splits
from sdsp.errors import InputError
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Proposal, Trial
from sdsp.plans.complete_trial import names_of
from sdsp.plans.keyed_plan import KeyedPlan
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.kind import Oracle, as_specified, plain_spec
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.runs import LEARNED, RECOMMENDED, Run
from sdsp.spec.keys import Subsets
from sdsp.spec.loading import check_pairing
from sdsp.spec.spec import Spec
from sdsp.training.loop import TrainingUpdate


def oracle_spec(spec: Spec, data: Dataset) -> Spec:
    """The spec's plain values under the oracle's stopping rule, checked before any work."""
    domains = data.encoder.domains
    config = spec.unchecked_config()
    if config.method.given_sets is not None or config.training.domains:
        raise InputError(
            "An oracle sets selection.mask, selection.routes and training.domains itself. "
            "Remove them."
        )
    if config.method.routes_domains and spec.oracle.kind == "mask":
        raise InputError(
            f"selection.method={config.method_name} chooses rows, so it takes oracle.kind=data."
        )
    plain = plain_spec(spec)
    designs = config.task.limits.get("oracle.subsets", get_args(Subsets))
    design = Design.of(plain.settings(), len(domains)).settled(
        len(data.splits["train"].labels), [*designs], "oracle.seeds" in spec.given
    )
    design.check()
    settled = {f"oracle.{key}": value for key, value in asdict(design.config).items()}
    plain = replace(plain, given=plain.given | settled)
    _check_folds(design, data)
    if design.config.kind == "mask":  # its baseline needs as many experts as its masks
        plain = replace(plain, given=plain.given | {"model.most_experts": None})
        check_pairing(spec.given["model.backbone"], "fixed")
    alone = design.sharing(0, frozenset({0}))
    for sharing in (None, alone):
        config_of(Run(design.first_seed, sharing), design, plain, domains)
    return plain


def _check_folds(design: Design, data: Dataset) -> None:
    for fold in filter(None, map(design.fold, design.seeds[: design.config.folds])):
        if not np.bincount(fold_splits(data, Fold(*fold)) + 1, minlength=4)[1:].all():
            raise InputError(
                f"The data has too few rows, users or times for {design.config.folds} folds. Lower "
                "oracle.folds, or set it to 0 to judge every seed on the test rows."
            )


def config_of(run: Run, design: Design, spec: Spec, domains: list[str]) -> TrialConfig:
    changes: Settings = {"training.seed": run.seed}
    if run.sharing:
        sets = {domains[d]: names_of(own, domains) for d, own in enumerate(run.sharing) if own}
        # Under the paper's gate, even a mask that hides nothing changes the model.
        masks = any(len(own) < len(domains) for own in run.sharing)
        if run.role == RECOMMENDED:
            changes |= {"selection.method": "routed", "selection.routes": sets}
        elif spec.oracle.kind == "mask" and (masks or spec.given.get("selection.gate") == "paper"):
            changes |= {"selection.method": "fixed", "selection.mask": sets}
        else:
            changes |= {"selection.method": "none", "training.domains": list(sets)}
        if design.config.folds and spec.oracle.kind == "data" and run.sharing != design.baseline:
            changes["training.scale_to_subset"] = True
    fold = None if run.purpose else design.fold(run.seed)
    return spec.trial_config(domains, changes) | ({FOLD: fold} if fold else {})


class OraclePlan(KeyedPlan[Run]):
    keeps = "test scores or weights"

    def __init__(self, ledger: Ledger, record: PlanRecord, spec: Spec) -> None:
        super().__init__(ledger, record)
        self._spec = spec
        self.design = Design.of(record.settings, len(record.data.domains))
        # Told why it grows and by how many, and with none that the first seed is complete.
        self.on_round: Callable[[str, int], None] = lambda purpose, count: None
        self._first_seed = self.design.runs(self.design.first_seed)
        next_runs = self._next_runs()
        self._want(next_runs.wanted)
        if not (self.design.config.folds or record.recommended) and self.design.recommends:
            self._recommend(Run(self.design.first_seed, self.design.baseline))
        if self.design.config.folds and not next_runs.whole_seeds:
            self._want([next_runs.served])  # needed whatever the folds say, and usable meanwhile

    def _next_runs(self) -> NextRuns:
        return NextRuns(self.record, self.design, self._known)

    @property
    def trainings(self) -> int:
        """How many it is known to take."""
        return len(self._wanted)

    def untrained(self) -> list[TrialConfig]:
        """What this launch is known to need."""
        configs = [trial.proposal.config for trial in [*self._waiting, *self._lacking_files()]]
        for run in self._new:
            trial = trial_id(config := self._config(run), self.record.data)
            is_complete = self._ledger.record(self.record.name, trial).outcome
            if not is_complete or self._lacks_logits(run, trial):
                configs.append(config)
        return configs

    def _key(self, proposal: Proposal) -> Run:
        return Run.of(proposal, self.record.data.domains)

    def _role(self, key: Run) -> str:
        return key.role

    def _config(self, key: Run) -> TrialConfig:
        return config_of(key, self.design, self._spec, self.record.data.domains)

    def _on_end(self, trial: Trial) -> None:
        run = self._key(trial.proposal)
        if not trial.record.outcome or run not in self._wanted:
            return
        if run.role == LEARNED:
            self._add_round(
                "for the subsets that the method chose", self.design.follow_ups(trial), True
            )
        if run.purpose and not self.record.recommended:
            self._recommend(run)
        is_news = trial.number in self._started and run in self._first_seed and self._new
        if is_news and all(map(self._is_complete, self._first_seed)):
            self.on_round("", 0)

    def _follow_up(self) -> bool:
        next_runs = self._next_runs()
        if self._add_round(next_runs.rounds[-1].purpose, next_runs.wanted):
            return True
        has_model = self.design.recommends or self.design.config.folds
        if has_model and self._is_complete(next_runs.served):
            self._recommend(next_runs.served)
        return False

    def _add_round(self, purpose: str, runs: list[Run], first: bool = False) -> bool:
        before = len(self._wanted)
        self._want(runs, first)
        if added := len(self._wanted) - before:
            self.on_round(purpose, added)
        return bool(added)

    def _is_complete(self, run: Run) -> bool:
        return run in self._known and bool(self._known[run].record.outcome)

    def _recommend(self, run: Run) -> None:
        trial = trial_id(self._config(run), self.record.data)
        if trial != self.record.recommended:
            self.record = replace(self.record, recommended=trial)
            self._ledger.write_plan(self.record)

    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        run = self._key(trial.proposal)
        if self._needs_logits(run):
            assert report.test_logits is not None
            self._ledger.write_logits(trial.proposal.trial, report.test_logits)
        is_shared = run.sharing == self.design.baseline and run.seed == self.design.first_seed
        may_recommend = is_shared or (run.purpose and not run.sharing) or run.role == RECOMMENDED
        # A data oracle keeps the spec's own model too, since a mask oracle in its folder needs it.
        if report.model and (may_recommend or as_specified(self.trials) is trial):
            self._ledger.write_model(trial.proposal.trial, report.model)

    def _lacking_files(self) -> list[Trial]:
        lacking = [
            trial
            for run, trial in self._known.items()
            if run in self._wanted and trial.record.outcome
            if self._lacks_logits(run, trial.proposal.trial)
        ]
        served = Oracle(self.record).model_trial(self.trials)
        if served and served not in lacking and not self._ledger.has_model(served.proposal.trial):
            lacking.append(served)
        return lacking

    def _lacks_logits(self, run: Run, trial: str) -> bool:
        return self._needs_logits(run) and not self._ledger.has_logits(trial)

    def _needs_logits(self, run: Run) -> bool:
        return run.purpose == self.design.judged_on_test
