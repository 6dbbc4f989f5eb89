"""HAMUR (Li et al., 2023), small: a hyper-network shapes a low-rank adapter for each row."""

import torch
from torch import Tensor, nn

from sdsp.models.backbone import Backbone, ModelConfig, Output
from sdsp.models.dense import Each, Linear, PartitionedNorm, head, mlp
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows

_RANK = 35


class _Projection(nn.Module):
    """x U I V + b, from left to right, where each row has its own I."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down, self.up = Linear(inputs, _RANK, bias=False), Linear(_RANK, outputs)
        nn.init.xavier_uniform_(self.down.weight)
        nn.init.xavier_uniform_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, x: Tensor, cores: Tensor) -> Tensor:
        return self.up(self.down(x).unsqueeze(1).bmm(cores).flatten(1))  # type: ignore[no-any-return]


class Hamur(Backbone, name="hamur"):
    low_precision = "autocast"

    def __init__(self, config: ModelConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        hyper, first, width, bottleneck = config.scaled(64, 256, 128, 32)
        self.hyper = mlp(inputs, [hyper, _RANK**2])
        self.branches = Each(mask.domains, lambda: mlp(inputs, [first, width]))
        self.down, self.up = _Projection(width, bottleneck), _Projection(bottleneck, width)
        self.partitions = Each(mask.domains, lambda: PartitionedNorm(width, epsilon=1e-5))
        self.scale, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.heads = Each(mask.domains, lambda: head(width, []))

    def forward(self, inputs: Inputs) -> Output:
        rows = Rows(inputs)
        cores = self.hyper(rows.x).view(-1, _RANK, _RANK)
        # A domain's batch norm sees every row, as in the benchmark's code.
        own = {d: rows.own(self.branches[d](rows.x), d) for d in inputs}
        adapted = self.up(self.down(torch.cat([*own.values()]), cores).sigmoid(), cores)
        logits = [
            self.heads[d](own[d] + self.partitions[d](r, self.scale, self.shift))
            for d, r in rows.split(adapted).items()
        ]
        return Output(torch.cat(logits))
