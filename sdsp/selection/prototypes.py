"""Prototypes: an autoencoder across the rows of a batch (Eq. 6 to 8)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sdsp.config import SelectionConfig
from sdsp.selection.distances import Measure


class Prototypes(Measure):
    def __init__(
        self, config: SelectionConfig, quotas: Sequence[int], signed: bool = False
    ) -> None:
        """`signed` representations can be negative, so their decoder has no ReLU."""
        super().__init__(quotas)
        self._output = nn.Identity() if signed else nn.ReLU(inplace=True)
        self._gamma, self._detach = config.gamma, config.detach
        self.encoders = nn.ModuleList(nn.Linear(quota, config.prototypes) for quota in quotas)
        self.decoders = nn.ModuleList(nn.Linear(config.prototypes, quota) for quota in quotas)
        self.unreliable = [d for d, quota in enumerate(quotas) if quota < config.prototypes]

    def forward(self, hidden: Sequence[Tensor]) -> tuple[list[Tensor], Tensor]:
        points, errors = [], []
        for encode, decode, attached in zip(self.encoders, self.decoders, hidden, strict=True):
            h = attached.detach() if self._detach else attached
            points.append(encode(h).relu_())
            # The plain norm, not Eq. 8's square: the published values of gamma are on this scale.
            errors.append(torch.linalg.vector_norm(self._output(decode(points[-1])) - h))
        return points, self._gamma * torch.stack(errors).sum()
