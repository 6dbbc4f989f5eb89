"""Attention pooling of sigmoid views over ragged histories."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels


def pool_views(items: Tensor, users: Tensor, queries: Tensor, lengths: np.ndarray) -> Tensor:
    """As `pool`, of the views sigmoid(item + user). History h belongs to user h modulo B."""
    if is_compiled():
        return _Pool.apply(items, users, queries, lengths)  # type: ignore[no-any-return]
    return pool(with_users(items, users, lengths).sigmoid(), queries, lengths)


def with_users(items: Tensor, users: Tensor, lengths: np.ndarray) -> Tensor:
    return items + users.index_select(0, owners_of(lengths, items.device) % len(users))


def owners_of(lengths: np.ndarray, device: torch.device) -> Tensor:
    """Each row's history."""
    return torch.as_tensor(np.arange(lengths.size).repeat(lengths.ravel()), device=device)


def pool(views: Tensor, queries: Tensor, lengths: np.ndarray) -> Tensor:
    """Views [R, M, d] to [histories, M, d], by the softmax of their products with queries [M, d].

    An empty history gives zeros.
    """
    owners, logits = owners_of(lengths, views.device), (views * queries).sum(2)
    highest = logits.new_zeros(lengths.size, len(queries))
    each = owners[:, None].expand_as(logits)
    highest.scatter_reduce_(0, each, logits.detach(), "amax", include_self=False)
    weights = (logits - highest[owners]).exp()
    totals = torch.zeros_like(highest).index_add(0, owners, weights)
    weighted = views * (weights / totals.index_select(0, owners))[..., None]
    return views.new_zeros(lengths.size, *queries.shape).index_add(0, owners, weighted)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, items: Tensor, users: Tensor, queries: Tensor, lengths: np.ndarray
    ) -> Tensor:
        context.edges, context.users = np.append(0, lengths.cumsum()), users.shape
        views, weights = torch.empty(items.shape), torch.empty(items.shape[:2])
        out = torch.zeros(lengths.size, *queries.shape)
        kernels().pool(context.edges, *map(array, (items, users, queries, views, weights, out)))
        context.save_for_backward(queries, views, weights, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, views, *_ = saved = context.saved_tensors
        results = torch.empty(views.shape), torch.zeros(context.users), torch.zeros(queries.shape)
        kernels().unpool(context.edges, *map(array, (gradient, *saved, *results)))
        return *results, None
