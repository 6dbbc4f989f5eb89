"""An oracle as a plan: every run of its design, over paired seeds, never pruned."""

from dataclasses import replace

from sdsp.config import Settings
from sdsp.config.identity import trial_id
from sdsp.config.trial import ESTIMATOR, TrialConfig
from sdsp.errors import InputError
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Proposal, Trial
from sdsp.plans.complete_trial import names_of
from sdsp.plans.keyed_plan import KeyedPlan
from sdsp.plans.oracle.design import LEARNED, RECOMMENDED, Design, Run
from sdsp.plans.oracle.kind import Oracle, as_specified, plain_spec
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.progress import size_of, work_ahead
from sdsp.spec.loading import check_pairing
from sdsp.spec.spec import Spec
from sdsp.training.loop import TrainingUpdate


def oracle_spec(spec: Spec, domains: list[str]) -> Spec:
    """The spec's plain values under the oracle's stopping rule, checked before any work."""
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
    design = Design.of(plain.settings(), len(domains))
    design.check()
    if design.config.kind == "mask":
        check_pairing(spec.given["model.backbone"], "fixed")
    alone = design.sharing(0, frozenset({0}))
    for sharing in (None, alone):
        config_of(Run(design.first_seed, sharing), plain, domains)
    return plain


def config_of(run: Run, spec: Spec, domains: list[str]) -> TrialConfig:
    changes: Settings = {"training.seed": run.seed}
    if run.purpose and not run.sharing:
        plain = spec.trial_config(domains, changes | {"selection.method": "none"})
        return plain | {ESTIMATOR: run.role}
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
    return spec.trial_config(domains, changes)


class OraclePlan(KeyedPlan[Run]):
    keeps = "test scores or weights"

    def __init__(self, ledger: Ledger, record: PlanRecord, spec: Spec) -> None:
        super().__init__(ledger, record)
        self._spec = spec
        self.design = Design.of(record.settings, len(record.data.domains))
        self._shared = Run(self.design.first_seed, self.design.baseline)
        self._want(NextRuns.of(self.design, self._known).wanted())
        if self.design.recommends and not record.recommended:
            self._recommend(self._shared)

    def announcement(self, untrained: int, seconds: float, slots: int | None) -> str:
        design = self.design
        takes = design.describe(sum(not run.purpose for run in self._wanted))
        may_grow = bool(untrained) and design.learns and not design.exhaustive
        more = " A learned subset that is not among them adds one more." if may_grow else ""
        return (
            f"{size_of(self.record.data)} The {design.config.kind} oracle takes {takes}; "
            f"{work_ahead(untrained, seconds, slots)}.{more}"
        )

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
        return config_of(key, self._spec, self.record.data.domains)

    def _on_end(self, trial: Trial) -> None:
        run = self._key(trial.proposal)
        if run.role == LEARNED and run in self._wanted and trial.record.outcome:
            self._want(self.design.follow_ups(trial), first=True)

    def _follow_up(self) -> bool:
        next_runs, before = NextRuns.of(self.design, self._known), len(self._wanted)
        self._want(next_runs.wanted())
        if self.design.recommends and len(self._wanted) == before:
            self._want([run := next_runs.recommended])
            if run in self._known and self._known[run].record.outcome:
                self._recommend(run)
        return len(self._wanted) > before

    def _recommend(self, run: Run) -> None:
        trial = trial_id(self._config(run), self.record.data)
        if trial != self.record.recommended:
            self.record = replace(self.record, recommended=trial)
            self._ledger.write_plan(self.record)

    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        run = self._key(trial.proposal)
        if not run.purpose:
            assert report.test_logits is not None
            self._ledger.write_logits(trial.proposal.trial, report.test_logits)
        may_recommend = self.design.recommends and (run == self._shared or run.role == RECOMMENDED)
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
        return not run.purpose and not self._ledger.has_logits(trial)
