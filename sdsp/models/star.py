"""STAR (Sheng et al., 2021): each domain's weights multiply shared ones."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from sdsp.models.backbone import Backbone, ModelConfig, Output
from sdsp.models.dense import BatchNorm, Each, PartitionedNorm, StarLinear, head
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows


class Star(Backbone, name="star"):
    def __init__(self, config: ModelConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        n, domains, widths = inputs, mask.domains, [*config.scaled(128, 64, 32), 1]
        self.partitions = Each(domains, lambda: PartitionedNorm(n, epsilon=1e-6))
        self.scale = nn.Parameter(torch.ones(domains + 1, n))  # the shared one is last
        self.shift = nn.Parameter(torch.zeros(domains + 1, n))
        self.layers = nn.ModuleList(
            StarLinear(before, after, domains, (6 / after) ** 0.5, bias_bound=1)
            for before, after in pairwise([n, *widths])
        )
        self.norms = Each(domains, lambda: nn.ModuleList(map(BatchNorm, widths)))
        self.auxiliary = head(n, config.scaled(32))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        u = torch.cat([self._standardised(x, d) for d, x in rows.split(rows.x).items()])
        # A domain's batch norm sees every row, as in the benchmark that the paper's sizes match.
        main = torch.cat([rows.own(self._branch(u, d), d) for d in inputs])
        return Output(main + self.auxiliary(rows.x))

    def _standardised(self, x: Tensor, d: int) -> Tensor:
        scale, shift = self.scale[-1] * self.scale[d], self.shift[-1] + self.shift[d]
        return self.partitions[d].forward(x, scale, shift)

    def _branch(self, u: Tensor, d: int) -> Tensor:
        for index, (layer, norm) in enumerate(zip(self.layers, self.norms[d], strict=True)):
            u = norm(layer(u.relu_() if index else u, d))
        return u.flatten()
