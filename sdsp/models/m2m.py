"""M2M (Zhang et al., 2022): the domain generates the weights of an attention and of a tower."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from sdsp.models.backbone import Backbone, MaskableConfig, NumbersConfig, Output
from sdsp.models.dense import BatchNorm, Linear, head, mixed
from sdsp.models.embeddings import Inputs, Width
from sdsp.models.mask import DomainMask
from sdsp.models.rows import Rows, domain_embeddings
from sdsp.models.transformer import OneTokenTransformer

_SLOPE, _EPSILON = 0.1, 1e-5


@dataclass(frozen=True)
class M2MConfig(MaskableConfig, NumbersConfig):
    pass


class _PerDomain(nn.Module):
    """Affine, batch norm and LeakyReLU of a vector that all of a domain's rows have.

    It is computed once for each domain, [D, k], and the domains are weighted by their share of a
    training batch. Scoring does the same. Running statistics would lag behind the weights, and
    with one domain that lag is divided by a variance of zero.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.affine = Linear(inputs, outputs)
        self.scale, self.shift = (
            nn.Parameter(torch.ones(outputs)),
            nn.Parameter(torch.zeros(outputs)),
        )

    def forward(self, vectors: Tensor, shares: Tensor) -> Tensor:
        x = self.affine(vectors)
        centred = x - shares @ x
        deviation = (shares @ centred.square() + _EPSILON).sqrt()
        return leaky_relu(centred / deviation * self.scale + self.shift, _SLOPE)


class M2M(Backbone, name="m2m"):
    Config = M2MConfig
    signed_mix = True
    shares: Tensor

    def __init__(self, config: M2MConfig, inputs: Width, mask: DomainMask) -> None:
        super().__init__(config, inputs, mask)
        self._numbers, width = config.numbers, config.width_read(inputs) + config.embedding_width
        self._hidden, *last = config.scaled(16, 64, 32)
        hidden = self._hidden
        units = len(mask.owners) * hidden
        self.domains = domain_embeddings(mask.domains, config.embedding_width)
        self.transformer = OneTokenTransformer(width)
        self.experts = nn.Sequential(Linear(width, units), BatchNorm(units), nn.LeakyReLU(_SLOPE))
        self.task, self.scenario = (_PerDomain(config.embedding_width, hidden) for _ in range(2))
        # The attention's weight and bias, then the tower's.
        self._generated = [4 * hidden**2, 2 * hidden, hidden**2, hidden]
        self.generator = _PerDomain(hidden, sum(self._generated))
        self.attention = nn.Parameter(torch.ones(2 * hidden))
        self.head = head(hidden, last)
        self.register_buffer("shares", torch.full([mask.domains], 1 / mask.domains))

    def forward(self, inputs: Inputs) -> Output:
        rows, hidden = Rows(inputs, self._numbers), self._hidden
        z = torch.cat([rows.x, rows.spread(self.domains)], 1)
        experts = self.experts(self.transformer(z)).view(-1, len(self.mask.owners), hidden)
        if self.training:
            self.shares = self._shares(rows)
        task = self.task(self.domains, self.shares)
        generated = self.generator(self.scenario(self.domains, self.shares), self.shares)
        mixes, towers = [], []
        for d, own in rows.split(experts).items():
            weight, bias, tower_weight, tower_bias = generated[d].split(self._generated)
            of_expert, of_task = weight.view(2 * hidden, 2 * hidden).split(hidden)
            logits = (
                leaky_relu(own @ of_expert + (task[d] @ of_task + bias), _SLOPE) @ self.attention
            )
            # An expert sets its own logit, so a masked one must not enter any softmax.
            mixes.append(h := mixed(own, self.mask.hidden(logits.T, d).T, self.mask, d))
            towers.append(
                leaky_relu(h @ tower_weight.view(hidden, hidden) + tower_bias + h, _SLOPE)
            )
        return Output(self.head(torch.cat(towers)), [h.T for h in mixes])

    def _shares(self, rows: Rows) -> Tensor:
        counts = dict(zip(rows.domains, rows.counts, strict=True))
        return rows.x.new_tensor([counts.get(d, 0) / len(rows.x) for d in range(self.mask.domains)])
