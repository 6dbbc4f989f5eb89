"""Layers that backbones share. Shapes are as in `sdsp.models.backbone`."""

import torch
from torch import Tensor, nn

from sdsp.models.features import Inputs
from sdsp.models.mask import DomainMask


class Affine(nn.Module):
    """[inputs, B] to [outputs, B], initialised as `nn.Linear` is."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs, 1).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, self.weight, x)


class Tower(nn.Module):
    """[H, B] to logits [B], through one hidden layer."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.hidden = Affine(inputs, width)
        self.output = Affine(width, 1)

    def forward(self, h: Tensor) -> Tensor:
        logits: Tensor = self.output(self.hidden(h).relu_())
        return logits.squeeze(0)


class GatedExperts(nn.Module):
    """One-layer experts, private and shared, mixed by a gate for each domain."""

    def __init__(self, inputs: int, width: int, private: int, mask: DomainMask) -> None:
        super().__init__()
        self.mask, self.width = mask, width
        self.experts = private + len(mask.owners)
        self.shared = Affine(inputs, len(mask.owners) * width)
        # A domain's gate, then its private experts.
        self.own = nn.ModuleList(
            Affine(inputs, self.experts + private * width) for _ in range(mask.domains)
        )

    def forward(self, x: Inputs, domain: int) -> Tensor:
        """The mix [H, B], with the gate and all experts in a single product."""
        own = self.own[domain]
        weight = torch.cat([own.get_parameter("weight"), self.shared.weight])
        bias = torch.cat([own.get_parameter("bias"), self.shared.bias])
        gate, experts = x.affine(weight, bias).split([self.experts, self.experts * self.width])
        experts = experts.relu().view(self.experts, self.width, -1)
        return torch.sum(experts * self.mask.weights(gate, domain).unsqueeze(1), dim=0)
