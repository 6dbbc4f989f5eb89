"""Ordinary trainings on subsets of the domains, for a trial that is made of several."""

from dataclasses import dataclass

import torch

from sdsp.config import Settings
from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.models.trainable import Weights
from sdsp.training.loop import Training
from sdsp.training.sampler import steps_for
from sdsp.training.schedule import Budget

Subset = frozenset[int]
ENDLESS = {"training.max_epochs": 10**6, "training.patience": 10**6}


@dataclass(frozen=True)
class SubsetTrainings:
    config: TrialConfig
    data: Dataset
    device: torch.device

    @property
    def everyone(self) -> Subset:
        names = self.data.encoder.domains
        return frozenset(map(names.index, self.config.trained(names)))

    @property
    def patience(self) -> float:
        """Also the unit for warm-ups and branches, since it says how soon this data peaks."""
        config = self.config.training
        steps = steps_for(len(self.data.splits["train"].labels), config.batch_size)
        budget = Budget.of(config, steps)
        return float(min(budget.patience, budget.epochs / 2))

    def share(self, subset: Subset) -> float:
        """Of all training rows."""
        counts = self.data.splits["train"].rows.counts
        return float(counts[list(subset)].sum() / counts.sum())

    def on(
        self, subset: Subset, changes: Settings | None = None, start: Weights | None = None
    ) -> Training:
        """With no `changes`, the very training that an oracle runs for the subset."""
        names = [self.data.encoder.domains[domain] for domain in sorted(subset)]
        own = {"training.domains": names, "training.checkpoint": "per_domain"} | (changes or {})
        return Training(self.config | own, self.data, self.device, start=start)

    def pausing_every(self, epochs: float) -> Training:
        """On all the domains, with no end in sight."""
        return self.on(self.everyone, {"training.validation_interval": epochs} | ENDLESS)
