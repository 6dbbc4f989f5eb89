"""M3oE (Zhang et al., 2024) for one task: gated shared experts, plus an expert for each domain."""

import numpy as np
import torch
from torch import Tensor, nn

from sdsp.models.backbone import Backbone, MaskableConfig, Output
from sdsp.models.dense import Each, Linear, StarLinear, head, mixed, xavier_bound
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows


def _normed(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())


class M3oE(Backbone, name="m3oe"):
    Config = MaskableConfig

    def __init__(self, config: MaskableConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        n, domains = inputs, mask.domains
        star, stream, width = config.scaled(128, 64, 32)
        self.star = StarLinear(n, star, domains, xavier_bound(n, star))
        self.after_star, self.skip = _normed(star, stream), _normed(n, stream)
        self.shared = Each(len(mask.owners), lambda: _normed(stream, width))
        self.specific = Each(domains, lambda: _normed(stream, width))
        self.gates = Each(domains, lambda: Linear(stream, len(mask.owners)))
        # Of the domain experts against the shared ones, and of a domain's own against the others.
        self.balances = nn.Parameter(torch.ones(2))
        self.towers = Each(domains, lambda: _normed(width, width).extend(head(width, [])))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        starred = torch.cat([self.star(x, d) for d, x in rows.split(rows.x).items()])
        u = self.after_star(starred) + self.skip(rows.x)
        shared = rows.split(torch.stack([expert(u) for expert in self.shared], 1))
        specific = [rows.split(expert(u)) for expert in self.specific]
        mixes = {
            d: mixed(shared[d], self.gates[d](own), self.mask, d)
            + self._of_domains([outputs[d] for outputs in specific], d)
            for d, own in rows.split(u.detach()).items()
        }
        logits = torch.cat([self.towers[d](h) for d, h in mixes.items()])
        return Output(logits, [h.T for h in mixes.values()])

    def _of_domains(self, experts: list[Tensor], d: int) -> Tensor:
        alpha, beta = self.balances[0].sigmoid(), self.balances[1].sigmoid()
        others = [experts[j] for j in np.flatnonzero(self.mask.selected[d]) if j != d]
        if not others:
            return alpha * experts[d]
        return alpha * (beta * experts[d] + (1 - beta) / len(others) * sum(others[1:], others[0]))
