"""PPNet (Chang et al., 2023): the user and the item gate every layer of each domain's tower."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from sdsp.config import setting
from sdsp.models.backbone import Backbone, ModelConfig, Output
from sdsp.models.dense import Each, head, mlp, scaling_gate
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows, domain_embeddings


@dataclass(frozen=True)
class PPNetConfig(ModelConfig):
    id_fields: int = setting(2, ge=0)


class _Tower(nn.Module):
    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(mlp(a, [b]) for a, b in pairwise([inputs, *widths]))
        self.gates = nn.ModuleList(scaling_gate(inputs, width, width) for width in widths)
        self.head = head(widths[-1], [])

    def forward(self, u: Tensor, query: Tensor) -> Tensor:
        for layer, gate in zip(self.layers, self.gates, strict=True):
            u = 2 * gate(query) * layer(u)
        return self.head(u)  # type: ignore[no-any-return]


class PPNet(Backbone, name="ppnet"):
    Config = PPNetConfig
    low_precision = "autocast"

    def __init__(self, config: PPNetConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self._ids = min(config.id_fields * config.embedding_width, inputs.embeddings)
        self.domains = domain_embeddings(mask.domains, config.embedding_width)
        widths = config.scaled(128, 64, 32)
        self.towers = Each(mask.domains, lambda: _Tower(inputs + config.embedding_width, widths))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        u = torch.cat([rows.x, rows.spread(self.domains)], 1)
        query = torch.cat([u[:, : self._ids], u[:, self._ids :].detach()], 1)
        # A domain's batch norm sees every row, as in the benchmark that the paper's sizes match.
        return Output(torch.cat([rows.own(self.towers[d](u, query), d) for d in inputs]))
