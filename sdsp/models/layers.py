"""The layers of MMOE and PLE, each over all domains at once. Shapes are as in `backbone`.

The last column of every weight is its bias.
"""

import torch
from torch import Tensor, nn

from sdsp.models.features import Inputs
from sdsp.models.mask import DomainMask
from sdsp.operators.mixing import mix
from sdsp.operators.segments import Segments


def _drawn(inputs: int, outputs: int) -> Tensor:
    """[outputs, inputs + 1], as `nn.Linear` begins."""
    bound = inputs**-0.5
    return torch.cat([torch.empty(outputs, n).uniform_(-bound, bound) for n in (inputs, 1)], 1)


class Towers(nn.Module):
    """[H, B] to logits [B], through a hidden layer of each domain's own."""

    def __init__(self, inputs: int, width: int, domains: int) -> None:
        super().__init__()
        each = [(_drawn(inputs, width), _drawn(width, 1)) for _ in range(domains)]
        self.hidden, self.output = (nn.Parameter(torch.stack(w)) for w in zip(*each, strict=True))

    def forward(self, h: Tensor, segments: Segments) -> Tensor:
        return segments.product(self.output, segments.product(self.hidden, h).relu_()).squeeze(0)


class GatedExperts(nn.Module):
    """One-layer experts, private and shared, mixed by a gate for each domain."""

    def __init__(self, inputs: int, width: int, private: int, mask: DomainMask) -> None:
        super().__init__()
        self.mask, self.width = mask, width
        self.experts = private + len(mask.owners)
        self.shared = nn.Parameter(_drawn(inputs, len(mask.owners) * width))
        # A domain's gate, then its private experts.
        own = [_drawn(inputs, self.experts + private * width) for _ in range(mask.domains)]
        self.own = nn.Parameter(torch.stack(own))

    def forward(self, inputs: Inputs) -> Tensor:
        """The mix [H, B], with a domain's gate and all its experts in a single product."""
        x, segments = inputs.with_ones(), inputs.segments
        own = self.own.to(x.dtype)
        if len(segments.counts) == 1:  # as in scoring, which need not copy the other domains'
            own, segments = own[segments.domains[0], None], Segments(segments.counts)
        weights = torch.cat([own, self.shared.to(x.dtype).expand(len(own), -1, -1)], 1)
        sizes = [self.experts, self.experts * self.width]
        gate, experts = segments.product(weights, x).split_with_sizes(sizes)
        return mix(experts, self.mask.weights(gate.float(), inputs.segments), self.width)
