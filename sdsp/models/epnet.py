"""EPNet (Chang et al., 2023): the domain gates the input features."""

from dataclasses import dataclass

import torch

from sdsp.models.backbone import Backbone, ModelConfig, Output
from sdsp.models.dense import head, scaling_gate
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows, domain_embeddings


@dataclass(frozen=True)
class EPNetConfig(ModelConfig):
    deep_head: bool = False


class EPNet(Backbone, name="epnet"):
    Config = EPNetConfig
    low_precision = "autocast"

    def __init__(self, config: EPNetConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self.domains = domain_embeddings(mask.domains, config.embedding_width)
        self.gate = scaling_gate(config.embedding_width + inputs, config.scaled(inputs)[0], inputs)
        self.head = head(inputs, config.scaled(128, 64, 32) if config.deep_head else [])

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        factors = 2 * self.gate(torch.cat([rows.spread(self.domains), rows.x.detach()], 1))
        return Output(self.head(rows.x * factors))
