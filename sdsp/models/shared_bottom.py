"""Shared-Bottom (Caruana, 1997): one network for all, and a tower for each domain."""

from dataclasses import dataclass

import torch

from sdsp.config import setting
from sdsp.models.backbone import Backbone, ModelConfig, Output
from sdsp.models.dense import Each, head, linear, mlp
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows


@dataclass(frozen=True)
class SharedBottomConfig(ModelConfig):
    bottom_width: int = setting(128, ge=1, le=4096)
    tower_width: int = setting(8, ge=1, le=4096)


class SharedBottom(Backbone, name="shared-bottom"):
    Config = SharedBottomConfig
    low_precision = "autocast"

    def __init__(self, config: SharedBottomConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        bottom, tower = config.scaled(config.bottom_width, config.tower_width)
        self.bottom = mlp(inputs, [bottom])
        self.towers = Each(mask.domains, lambda: head(bottom, [tower]))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        shared = self.bottom(rows.x)
        affines, norms, _, outputs, _ = zip(*(self.towers[d] for d in inputs), strict=True)
        # One product for all the towers, since reading the wide layer is most of their time.
        weight, bias = torch.cat([a.weight for a in affines]), torch.cat([a.bias for a in affines])
        hidden = linear(shared, weight, bias).split(affines[0].out_features, 1)
        # A domain's batch norm sees every row, as in the benchmark that the paper's sizes match.
        logits = [
            output(rows.own(norm(every.contiguous()), d).relu())
            for d, every, norm, output in zip(inputs, hidden, norms, outputs, strict=True)
        ]
        return Output(torch.cat(logits).flatten())
