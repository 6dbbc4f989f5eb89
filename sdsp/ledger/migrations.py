"""What records from before numerics version 2 leave unsaid."""

from sdsp.config import Settings
from sdsp.data.dataset import DataSummary
from sdsp.ledger.records import Trial
from sdsp.stats.means import weighted_mean

FORMER_DEFAULTS: Settings = {
    "training.objective": "auc",
    "training.checkpoint": "overall",
    "training.max_epochs": 40,
    "training.patience_steps": 0,
}


def add_auc_within_domains(trials: list[Trial], data: DataSummary) -> None:
    """It follows from each domain's AUC."""
    for record in (trial.record for trial in trials):
        each = [("validation", point.scores) for point in record.history]
        if outcome := record.outcome:
            each += [("validation", outcome.validation), ("test", outcome.test)]
        for split, scores in each:
            if aucs := scores.by_domain.get("auc"):
                mean = weighted_mean(aucs, data.rows[split])
                scores.overall.setdefault("auc_within_domains", mean)
