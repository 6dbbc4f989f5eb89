"""The layers of MMOE and PLE, each over all domains at once. Shapes are as in `backbone`.

The last column of every weight is its bias.
"""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor, nn

from sdsp.models.embeddings import Inputs
from sdsp.models.mask import DomainMask
from sdsp.operators.mixing import mix
from sdsp.operators.segments import Segments

# Up to so many experts, every domain's gate for every row costs less than a product per domain.
_FEW_GATES = 6
_MANY_DOMAINS = (
    8  # with more, a copy of the shared experts for each costs more than reading x twice
)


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
        """The mix [H, B]."""
        x, segments = inputs.with_ones(), inputs.segments
        if not self.training and len(segments.domains) == 1:
            return self._scored(x, segments)
        gate, experts = self._gate_and_experts(x, segments)
        return mix(experts, self.mask.weights(gate.float(), segments), self.width)

    def _scored(self, x: Tensor, segments: Segments) -> Tensor:
        """A masked expert is not computed, which more than pays for the mask."""
        (domain,) = segments.domains
        allowed = self.mask.selected[domain, self.mask.owners].tolist()
        used = [True] * (self.experts - len(allowed)) + allowed
        shared = compress(self.shared.split(self.width), allowed)
        every = torch.cat([self.own[domain], *shared]) @ x
        weights = self.mask.weights(every[: self.experts], segments)
        if not all(used):
            weights = torch.cat([*compress(weights.split(1), used)])
        return mix(every[self.experts :], weights, self.width)

    def _gate_and_experts(self, x: Tensor, segments: Segments) -> Sequence[Tensor]:
        """A single product gives both, since reading x takes much of the time."""
        own, shared = self.own.to(x.dtype), self.shared.to(x.dtype)
        sizes = [self.experts, self.experts * self.width]
        if len(own) > _MANY_DOMAINS:
            gate, private = segments.product(own, x).tensor_split([self.experts])
            return gate, torch.cat([private, shared @ x]) if len(private) else shared @ x
        if x.is_cpu and len(segments.domains) > 1 and own.shape[1] == self.experts <= _FEW_GATES:
            every = torch.cat([own.flatten(0, 1), shared]) @ x
            gates, experts = every.split_with_sizes([len(own) * self.experts, len(shared)])
            return segments.own(gates.view(len(own), self.experts, -1)), experts
        weights = torch.cat([own, shared.expand(len(own), -1, -1)], 1)
        return segments.product(weights, x).split_with_sizes(sizes)
