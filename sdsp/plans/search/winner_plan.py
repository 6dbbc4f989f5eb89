"""Plans whose trials compete, so that one of them wins."""

from sdsp.config.trial import TrialConfig
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.kind import kind_of
from sdsp.plans.plan import Plan
from sdsp.plans.search.finalists import leaders, winner_of
from sdsp.training.loop import TrainingUpdate


class PlanWithWinner(Plan):
    """It keeps the weights of only those trials that may yet win."""

    keeps = "weights"

    def __init__(self, ledger: Ledger, record: PlanRecord) -> None:
        super().__init__(ledger, record)
        others = (plan for plan in ledger.plans() if plan.name != record.name)
        in_use = (kind_of(plan).model_trial(ledger.trials(plan.name)) for plan in others)
        self._other_winners = {trial.proposal.trial for trial in in_use if trial}
        self._with_models = ledger.with_models()
        self._beaten: set[str] = set()

    def _keep_files(self, trial: Trial, report: TrainingUpdate) -> None:
        contenders = {own.proposal.trial for own in leaders(self.record, self.trials)}
        if report.model and trial.proposal.trial in contenders:
            self._ledger.write_model(trial.proposal.trial, report.model)
            self._beaten = (self._with_models & self._proposed) - self._other_winners - contenders
            self._with_models = self._with_models - self._beaten | {trial.proposal.trial}

    def _drop_files(self) -> None:
        while self._beaten:
            self._ledger.delete_model(self._beaten.pop())

    def _lacking_files(self) -> list[Trial]:
        winner = winner_of(self.record, self.trials)
        return [winner] if winner and not self._ledger.has_model(winner.proposal.trial) else []


class TrainingPlan(PlanWithWinner):
    """Trains one config."""

    size = 1

    def __init__(self, ledger: Ledger, record: PlanRecord, config: TrialConfig) -> None:
        super().__init__(ledger, record)
        self._config = config

    def _propose(self) -> Trial:
        return self._add(self._config, {})
