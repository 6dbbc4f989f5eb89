"""From histories to aspect preferences: MSDCR's equations 1 to 4, and 9.

Histories stay ragged, with a row for each item, except inside the attention's own products.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from sdsp.models.dense import xavier_bound
from sdsp.operators.pooling import pool, pool_views, with_users


def xavier(*shape: int) -> nn.Parameter:
    """Matrices [..., outputs, inputs]."""
    return nn.Parameter(torch.randn(shape) * xavier_bound(*shape[-2:]) / 3**0.5)


class SelfAttention(nn.Module):
    """One head, and no positions."""

    def __init__(self, width: int, residual: bool) -> None:
        super().__init__()
        self.weight = xavier(3, width, width)
        self.output = nn.Linear(width, width) if residual else None
        self.norm = nn.LayerNorm(width) if residual else nn.Identity()

    def forward(self, items: Tensor, lengths: np.ndarray) -> Tensor:
        """[R, d] to [R, d], for one domain's histories."""
        if not len(items):
            return items
        lengths, width = lengths[lengths > 0], items.shape[1]
        filled = np.arange(lengths.max()) < lengths[:, None]
        places = torch.as_tensor(np.flatnonzero(filled), device=items.device)
        projected = linear(items, self.weight.flatten(0, 1))
        padded = projected.new_zeros(filled.size, 3 * width).index_copy(0, places, projected)
        queries, keys, values = padded.view(len(filled), 1, -1, 3, width).unbind(3)
        mask = torch.as_tensor(filled[:, None, None], device=items.device)
        mixed = nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
        mixed = mixed.reshape(-1, width).index_select(0, places)
        return self.norm(items + self.output(mixed)) if self.output else mixed


class AspectEncoder(nn.Module):
    """Views each item under M aspects, and pools each aspect's views by a query of its own."""

    def __init__(self, width: int, aspects: int, gated: bool) -> None:
        super().__init__()
        self.weight = xavier(1 + gated, aspects, width, 2 * width)
        self.bias = nn.Parameter(torch.zeros(1 + gated, aspects, width))
        self.queries = xavier(aspects, width)

    def forward(self, items: Tensor, users: Tensor, lengths: np.ndarray) -> Tensor:
        """[S, B, M, d], with zeros for an empty history."""
        of_item, of_user = self.weight.flatten(0, 2).chunk(2, 1)
        shape = len(self.bias) * len(self.queries), items.shape[1]
        items = linear(items, of_item).view(len(items), *shape)
        users = linear(users, of_user, self.bias.flatten()).view(len(users), *shape)
        if len(self.bias) == 1:
            pooled = pool_views(items, users, self.queries, lengths)
        else:
            gate, content = with_users(items, users, lengths).chunk(2, 1)
            pooled = pool(gate.sigmoid() * content, self.queries, lengths)
        return pooled.view(*lengths.shape, *self.queries.shape)
