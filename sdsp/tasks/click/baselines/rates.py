"""The baseline that knows only each domain's rate of positives."""

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset, Split
from sdsp.protocols.rival import HELD_OUT, Fitted
from sdsp.tasks.click.base_rates import Counts, log_odds


def domain_logits(train: Split) -> np.ndarray:
    """A domain without training rows gets the rate of all."""
    counts = Counts.of(train)
    return np.where(counts.rows > 0, log_odds(counts.positives, counts.rows), counts.pooled())


def fit_rates(data: Dataset, config: TrialConfig) -> Fitted:
    logits = domain_logits(data.splits["train"])
    return Fitted({name: logits.repeat(data.splits[name].rows.counts) for name in HELD_OUT})
