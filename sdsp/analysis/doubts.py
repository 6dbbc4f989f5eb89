"""Reasons not to believe a click model's scores, which every result says before anything else."""

import numpy as np

from sdsp.analysis.wording import count_of
from sdsp.data.dataset import FEWEST_FOR_AUC, DataSummary
from sdsp.sweep.records import Trial
from sdsp.tasks import WITHIN_DOMAINS

_STANDARD_ERRORS = 1.96


def doubts_about(trial: Trial, data: DataSummary) -> list[str]:
    outcome = trial.record.outcome
    if not (outcome and outcome.check and data.positives):
        return []
    trained = np.isin(data.domains, trial.proposal.config.get("training.domains", data.domains))
    validation, test = (int(data.rarer_label(s)[trained].sum()) for s in ("validation", "test"))
    if min(validation, test) < FEWEST_FOR_AUC:
        positives, rows = (np.sum(own["train"]) for own in (data.positives, data.rows))
        rarer = "positive" if 2 * positives <= rows else "negative"
        return [
            f"There are too few {rarer}s to judge this model: {count_of(validation, rarer)} in the "
            f"validation rows and {test:,} in the test rows. With fewer than {FEWEST_FOR_AUC}, an "
            "AUC is mostly luck. A longer log would settle it."
        ]
    chosen, measured = (
        own.overall[WITHIN_DOMAINS] or 0 for own in (outcome.validation, outcome.test)
    )
    margin = _STANDARD_ERRORS * outcome.check.error
    if min(chosen, measured - margin) > 0.5:
        return []
    return [
        f"This model is no better than chance: its AUC within domains is {chosen:.3f} on "
        f"validation rows and {measured:.3f} ± {margin:.3f} on test rows, where guessing gives "
        "0.5. Nothing was learned beyond each domain's base rate."
    ]
