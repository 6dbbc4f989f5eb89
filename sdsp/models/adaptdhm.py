"""AdaptDHM (Li et al., 2022): a row takes the weights of its cluster, and not of its domain."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from sdsp.config import setting
from sdsp.models.backbone import Backbone, NumbersConfig, Output
from sdsp.models.dense import StarLinear, xavier_bound
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows, domain_embeddings

_ROUTING_ROUNDS, _CENTRE_MOMENTUM = 3, 0.1


@dataclass(frozen=True)
class AdaptDHMConfig(NumbersConfig):
    clusters: int = setting(3, ge=1, le=64)


class AdaptDHM(Backbone, name="adaptdhm"):
    Config = AdaptDHMConfig
    unaveraged = ("centres",)  # they lie so close that their average routes rows elsewhere
    centres: Tensor

    def __init__(self, config: AdaptDHMConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self._numbers, self._clusters = config.numbers, range(config.clusters)
        width = config.width_read(inputs) + config.embedding_width
        self.domains = domain_embeddings(mask.domains, config.embedding_width)
        self.layers = nn.ModuleList(
            StarLinear(before, after, config.clusters, 2**0.5 * xavier_bound(before, after))
            for before, after in pairwise([width, *config.scaled(64, 64), 1])
        )
        self.register_buffer("centres", normalize(torch.randn(config.clusters, width)))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs, self._numbers)
        z = torch.cat([rows.x, rows.spread(self.domains)], 1)
        if self.training:
            self._move_centres(z.detach())
        # Every cluster scores every row: shapes that never change suit GPUs and tracing.
        logits = torch.cat([self._branch(z, k) for k in self._clusters], 1)
        return Output(logits.gather(1, self.nearest(z.detach())).flatten())

    def nearest(self, z: Tensor) -> Tensor:
        """Relative to one centre, or rounding would route the rows once centres draw together."""
        return (z @ (self.centres - self.centres[0]).T).argmax(1, keepdim=True)

    def _move_centres(self, z: Tensor) -> None:
        for _ in range(_ROUTING_ROUNDS):
            shares = (self.centres @ z.T).softmax(0)
            self.centres = normalize(self.centres.lerp(shares @ z, _CENTRE_MOMENTUM))

    def _branch(self, u: Tensor, cluster: int) -> Tensor:
        for index, layer in enumerate(self.layers):
            u = layer(u.relu_() if index else u, cluster)
        return u
