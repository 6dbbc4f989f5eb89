"""Embedding lookup."""

from typing import Any

import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels


def lookup(table: Tensor, ids: Tensor, numbers: Tensor, dtype: torch.dtype) -> Tensor:
    """[B, columns x width + numbers]: each row's embeddings, and then its numbers."""
    if is_compiled():
        return _Lookup.apply(table, ids, numbers, dtype)  # type: ignore[no-any-return]
    parts = [numbers] if numbers.shape[1] else []
    if ids.shape[1]:
        # With int64 indices, its backward is several times faster on a CPU than nn.Embedding's.
        found = table.index_select(0, ids.flatten().long())
        parts.insert(0, found.view(-1, ids.shape[1] * table.shape[1]))
    return (torch.cat(parts, 1) if len(parts) > 1 else parts[0]).to(dtype)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, table: Tensor, ids: Tensor, numbers: Tensor, dtype: torch.dtype
    ) -> Tensor:
        context.shape, context.ids = table.shape, array(ids.int())
        out = torch.empty(len(ids), ids.shape[1] * table.shape[1] + numbers.shape[1], dtype=dtype)
        kernels().gather(array(table), context.ids, array(numbers), array(out))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        total = torch.zeros(context.shape)
        kernels().scatter(array(gradient), context.ids, array(total))
        return total, None, None, None
