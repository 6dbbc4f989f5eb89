"""An oracle as a plan: every run of its design, over paired seeds, never pruned."""

from sdsp.config import Settings
from sdsp.errors import InputError
from sdsp.spec.loading import check_pairing
from sdsp.spec.spec import Spec
from sdsp.sweep.design import Design, Run, names_of
from sdsp.sweep.ledger import Ledger
from sdsp.sweep.records import PlanRecord, Trial, trial_id, with_weights
from sdsp.sweep.wish_list import WishListPlan
from sdsp.training.loop import Report


def oracle_spec(spec: Spec, domains: list[str]) -> Spec:
    """The spec's plain values under the oracle's stopping rule, checked before any work."""
    if spec.given["selection.method"] == "fixed" or spec.given.get("training.domains"):
        raise InputError("An oracle sets selection.mask and training.domains itself. Remove them.")
    plain = Spec(spec.given | {"training.checkpoint": "per_domain"}, space={})
    design = Design.of(plain.settings(), len(domains))
    design.check()
    if design.config.kind == "mask":
        check_pairing(spec.given["model.backbone"], "fixed")
    alone = design.sharing(0, frozenset({0}))
    for sharing in (None, alone):
        config_of(Run(design.first_seed, sharing), plain, domains)
    return plain


def config_of(run: Run, spec: Spec, domains: list[str]) -> Settings:
    changes: Settings = {"training.seed": run.seed}
    if run.sharing:
        sets = {domains[d]: names_of(own, domains) for d, own in enumerate(run.sharing) if own}
        # Under the paper's gate, even a mask that hides nothing changes the model.
        masks = any(len(own) < len(domains) for own in run.sharing)
        if spec.oracle.kind == "mask" and (masks or spec.given.get("selection.gate") == "paper"):
            changes |= {"selection.method": "fixed", "selection.mask": sets}
        else:
            changes |= {"selection.method": "none", "training.domains": list(sets)}
    return spec.trial_config(domains, changes)


class OraclePlan(WishListPlan[Run]):
    """Seed by seed, so that an unfinished oracle already has whole seeds to show."""

    keeps = "test scores or weights"

    def __init__(self, ledger: Ledger, record: PlanRecord, spec: Spec) -> None:
        super().__init__(ledger, record)
        self._spec = spec
        self.design = Design.of(record.settings, len(record.data.domains))
        for seed in self.design.seeds:
            self._want(self.design.needs(seed, self._known))

    @property
    def wanted(self) -> int:
        return len(self._wanted)

    def untrained(self) -> list[Settings]:
        """What this launch is known to need."""
        configs = [trial.proposal.config for trial in [*self._waiting, *self._lacking_files()]]
        for config in map(self._config, self._new):
            trial = trial_id(config, self.record.data)
            if not self._ledger.has_logits(trial):
                configs.append(config)
        return configs

    def _key(self, config: Settings) -> Run:
        return Run.of(config, self.record.data.domains)

    def _config(self, key: Run) -> Settings:
        return config_of(key, self._spec, self.record.data.domains)

    def _on_end(self, trial: Trial) -> None:
        run = self._key(trial.proposal.config)
        if run.sharing is None and run in self._wanted and trial.record.outcome:
            self._want(self.design.follow_ups(trial), first=True)

    def _keep_files(self, trial: Trial, report: Report) -> None:
        assert report.test_logits is not None
        self._ledger.write_logits(trial.proposal.trial, report.test_logits)
        if report.model and with_weights("oracle", self.trials) is trial:
            self._ledger.write_model(trial.proposal.trial, report.model)

    def _lacking_files(self) -> list[Trial]:
        wanted = (trial for run, trial in self._known.items() if run in self._wanted)
        complete = (trial for trial in wanted if trial.record.outcome)
        lacking = [trial for trial in complete if not self._ledger.has_logits(trial.proposal.trial)]
        kept = with_weights("oracle", self.trials)
        if kept and kept not in lacking and not self._ledger.has_model(kept.proposal.trial):
            lacking.append(kept)
        return lacking
