"""Prototypes: an autoencoder across the rows of a batch (Eq. 6 to 8)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sdsp.operators.reconstruction_error import reconstruction_error
from sdsp.operators.segments import Segments
from sdsp.selection.distances import Measure

_LEARNS_EVERY = 4  # batches, if it learns sparingly


class Prototypes(Measure):
    def __init__(
        self, quotas: Sequence[int], count: int, gamma: float, detach: bool, signed: bool = False
    ) -> None:
        """`signed` representations can be negative, so their decoder has no ReLU."""
        super().__init__(quotas)
        self._signed = signed
        self.loss_weight, self._detach = gamma, detach
        self._segments = Segments(quotas)
        encoders = [nn.Linear(quota, count) for quota in quotas]
        decoders = [nn.Linear(count, quota) for quota in quotas]
        # The domains' layers side by side, with a column for each row of the batch.
        self.encoder = nn.Parameter(torch.cat([own.weight for own in encoders], 1))  # [M, B]
        self.encoder_bias = nn.Parameter(torch.stack([own.bias[None] for own in encoders]))
        self.decoder = nn.Parameter(torch.cat([own.weight.T for own in decoders], 1).contiguous())
        self.decoder_bias = nn.Parameter(torch.cat([own.bias for own in decoders]))  # [B]
        self.unreliable = [d for d, quota in enumerate(quotas) if quota < count]

    def learns_at(self, steps_left: int, sparingly: bool) -> bool:
        return not sparingly or steps_left % _LEARNS_EVERY == 0

    def forward(self, hidden: Sequence[Tensor]) -> tuple[list[Tensor], Tensor]:
        """The prototypes, and the error of rebuilding the batch from them."""
        h = torch.cat([own.detach() if self._detach else own for own in hidden], 1)
        points = (self._segments.outer(h, self.encoder) + self.encoder_bias).relu_()
        decoded = self._segments.product(points, self.decoder)
        # The plain norm, not Eq. 8's square: the published values of gamma are on this scale.
        error = reconstruction_error(
            decoded, self.decoder_bias, not self._signed, h, self._segments
        )
        return list(points.unbind()), error
