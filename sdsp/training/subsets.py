"""Ordinary trainings on subsets of the domains, for a trial that is made of several."""

from dataclasses import dataclass

import torch

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.training.loop import Training

Subset = frozenset[int]


@dataclass(frozen=True)
class SubsetTrainings:
    config: TrialConfig
    data: Dataset
    device: torch.device

    @property
    def everyone(self) -> Subset:
        names = self.data.encoder.domains
        return frozenset(map(names.index, self.config.trained(names)))

    def share(self, subset: Subset) -> float:
        """Of all training rows."""
        counts = self.data.splits["train"].rows.counts
        return float(counts[list(subset)].sum() / counts.sum())

    def on(self, subset: Subset) -> Training:
        """The very training that an oracle runs for the subset."""
        names = [self.data.encoder.domains[domain] for domain in sorted(subset)]
        return Training(self.config | {"training.domains": names}, self.data, self.device)
