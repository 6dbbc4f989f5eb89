"""A post-norm encoder-decoder Transformer for sequences of one token, [B, width].

A lone token gets all the attention, so no query or key is ever computed. The result is that of
`nn.Transformer` given the token as both source and target.
"""

import torch
from torch import Tensor, nn

from sdsp.models.dense import Dropout, Each, Linear, mlp, xavier_bound

_HEADS, _LAYERS, _FEED_FORWARD, _DROPOUT = 4, 2, 16, 0.1


class _Attention(nn.Module):
    heads: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.value, self.output = Linear(width, width), Linear(width, width)
        # Unused, but part of the size that the paper reports.
        self.query_and_key = nn.Parameter(torch.zeros(2 * width * (width + 1)))
        self.dropout = Dropout(_DROPOUT)
        heads = nn.functional.one_hot(torch.arange(width) * _HEADS // width, _HEADS)
        self.register_buffer("heads", heads.T.float(), persistent=False)
        bound = xavier_bound(width, 3 * width)  # torch draws query, key and value as one matrix
        nn.init.uniform_(self.value.weight, -bound, bound)
        nn.init.xavier_uniform_(self.output.weight)
        nn.init.zeros_(self.value.bias)
        nn.init.zeros_(self.output.bias)

    def forward(self, source: Tensor) -> Tensor:
        value = self.value(source)
        if self.training:  # dropping the one attention weight drops a whole head
            value = value * (self.dropout(value.new_ones(len(value), _HEADS)) @ self.heads)
        return self.output(value)  # type: ignore[no-any-return]


class _Layer(nn.Module):
    def __init__(self, width: int, attentions: int) -> None:
        super().__init__()
        self.attentions = Each(attentions, lambda: _Attention(width))
        self.feed_forward = mlp(width, [_FEED_FORWARD], norm=False)
        self.feed_forward.extend([Dropout(_DROPOUT), Linear(_FEED_FORWARD, width)])
        self.norms = Each(attentions + 1, lambda: nn.LayerNorm(width))
        self.dropout = Dropout(_DROPOUT)
        for weight in self.feed_forward.parameters():
            if weight.dim() > 1:
                nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        x = self.norms[0](x + self.dropout(self.attentions[0](x)))
        if memory is not None:
            x = self.norms[1](x + self.dropout(self.attentions[1](memory)))
        return self.norms[-1](x + self.dropout(self.feed_forward(x)))  # type: ignore[no-any-return]


class OneTokenTransformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        layers = Each(_LAYERS, lambda: _Layer(width, attentions=1))
        self.encoder = nn.Sequential(*layers, nn.LayerNorm(width))
        self.decoder = Each(_LAYERS, lambda: _Layer(width, attentions=2))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        memory = self.encoder(x)
        for layer in self.decoder:
            x = layer(x, memory)
        return self.norm(x)  # type: ignore[no-any-return]
