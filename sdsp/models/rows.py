"""A whole batch with a row per example, [B, features], as torch's own layers take it."""

import torch
from torch import Tensor, nn

from sdsp.models.embeddings import Inputs


class Rows:
    """Nothing here reads a size when one domain is present, so a backbone can be traced."""

    def __init__(self, inputs: Inputs, numbers: bool = True) -> None:
        self._segments = inputs.segments
        self.domains, self.counts = inputs.segments.domains, inputs.segments.counts
        self.x = inputs.rows(numbers)

    def split(self, every: Tensor) -> dict[int, Tensor]:
        """[B, ...] to each domain's rows."""
        return dict(zip(self.domains, self._segments.split(every, 0), strict=True))

    def own(self, every: Tensor, domain: int) -> Tensor:
        return self.split(every)[domain]

    def spread(self, by_domain: Tensor) -> Tensor:
        """[D, k] to [B, k]: each row gets its domain's vector."""
        zeros = self.split(
            self.x.detach()[:, :1] * 0
        )  # ONNX export would fix the size of an expand
        return torch.cat([own + by_domain[domain] for domain, own in zeros.items()])


def domain_embeddings(domains: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(domains, width) * 1e-4)
