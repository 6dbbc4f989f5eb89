"""AdaSparse (Yang et al., 2022), fusion form: the domain scales and prunes each layer's units."""

import torch
from torch import Tensor, nn

from sdsp.models.backbone import Backbone, NumbersConfig, Output
from sdsp.models.dense import Dropout, Linear, head, mlp
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows, domain_embeddings

_THRESHOLD, _SHARPENING_PER_STEP = 0.01, 1e-4


class AdaSparse(Backbone, name="adasparse"):
    Config = NumbersConfig
    sharpness: Tensor

    def __init__(self, config: NumbersConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self._numbers, m, c = config.numbers, config.width_read(inputs), config.embedding_width
        (width,) = config.scaled(32)
        self.domains = domain_embeddings(mask.domains, c)
        self.pruners = nn.ModuleList(Linear(c + k, k, bias=False) for k in (m, width, width))
        self.layers = nn.ModuleList(mlp(k, [width]).append(Dropout(0.2)) for k in (c + m, width))
        self.head = head(width, [])
        self.register_buffer("sharpness", torch.ones(()))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs, self._numbers)
        c = rows.spread(self.domains)
        u = torch.cat([c, self._pruned(rows.x, c, 0)], 1)
        for index, layer in enumerate(self.layers, start=1):
            u = self._pruned(layer(u), c, index)
        if self.training:
            self.sharpness = self.sharpness + _SHARPENING_PER_STEP
        return Output(self.head(u))

    def _pruned(self, u: Tensor, c: Tensor, layer: int) -> Tensor:
        factors = 2 * torch.sigmoid(self.sharpness * self.pruners[layer](torch.cat([c, u], 1)))
        return u * factors * (factors > _THRESHOLD)
