"""SAR-Net (Shen et al., 2021): inputs scaled for each domain, then normalised linear experts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sdsp.config import setting
from sdsp.models.backbone import Backbone, MaskableConfig, NumbersConfig, Output
from sdsp.models.dense import BatchNorm, Each, Linear, head, linear, mixed, xavier_bound
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows


@dataclass(frozen=True)
class SarNetConfig(MaskableConfig, NumbersConfig):
    expert_width: int = setting(16, ge=2, le=4096)
    private_experts: int = setting(2, ge=1, le=64)


class _Experts(nn.Module):
    """Each is a batch norm and an affine map. They read one input, so they share its statistics."""

    def __init__(self, count: int, inputs: int, width: int) -> None:
        super().__init__()
        self.standardise = BatchNorm(inputs, affine=False)
        self.scale = nn.Parameter(torch.ones(count, 1, inputs))
        self.shift = nn.Parameter(torch.zeros(count, 1, inputs))
        self.affine = Linear(inputs, count * width)
        self._shape = (count, width)

    def forward(self, standardised: Tensor) -> Tensor:
        """[B, E, H]."""
        weight = self.affine.weight.view(*self._shape, -1)
        bias = self.affine.bias + (weight * self.shift).sum(2).flatten()
        return linear(standardised, (weight * self.scale).flatten(0, 1), bias).view(
            -1, *self._shape
        )


class SarNet(Backbone, name="sar-net"):
    Config = SarNetConfig
    signed_mix = True

    def __init__(self, config: SarNetConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self._numbers, m = config.numbers, config.width_read(inputs)
        width, *last = config.scaled(config.expert_width, 32, 32)
        bound = xavier_bound(m, 1)
        self.scale = nn.Parameter(torch.empty(mask.domains, m).uniform_(-bound, bound))
        self.shift = nn.Parameter(torch.rand(mask.domains, m))
        self.shared = _Experts(len(mask.owners), m, width)
        self.private = Each(mask.domains, lambda: _Experts(config.private_experts, m, width))
        self.gate = Linear(m, config.private_experts + len(mask.owners))
        self.head = head(width, last, norm=False)

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs, self._numbers)
        as_seen_by = {d: torch.addcmul(self.shift[d], rows.x, self.scale[d]) for d in inputs}
        t = torch.cat([rows.own(every, d) for d, every in as_seen_by.items()])
        shared, gates = (
            rows.split(self.shared(self.shared.standardise(t))),
            rows.split(self.gate(t)),
        )
        mixes = []
        for d, every in as_seen_by.items():
            private = self.private[d](rows.own(self.private[d].standardise(every), d))
            mixes.append(mixed(torch.cat([private, shared[d]], 1), gates[d], self.mask, d))
        return Output(self.head(torch.cat(mixes)), [h.T for h in mixes])
