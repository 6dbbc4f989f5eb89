"""Embedding lookup."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels


def lookup(
    table: Tensor,
    ids: Tensor,
    columns: Sequence[int],
    numbers: Tensor,
    dtype: torch.dtype,
    weights: Sequence[Tensor | None] = (),
) -> Tensor:
    """[B, fields x width + numbers]: each row's embeddings, and then its numbers.

    `columns` counts the plain fields and then each bag's slots. A bag is the mean of its items,
    and has -1 in an empty slot. `weights` [B, slots] are for the bags whose mean is weighted.
    """
    if is_compiled() and not weights:
        return _Lookup.apply(table, ids, columns, numbers, dtype)  # type: ignore[no-any-return]
    parts = _embeddings(table, ids, columns, weights) if sum(columns) else []
    parts += [numbers] if numbers.shape[1] else []
    return (torch.cat(parts, 1) if len(parts) > 1 else parts[0]).to(dtype)


def _embeddings(
    table: Tensor, ids: Tensor, columns: Sequence[int], weights: Sequence[Tensor | None]
) -> list[Tensor]:
    # With int64 indices, its backward is several times faster on a CPU than nn.Embedding's.
    found = table.index_select(0, ids.flatten().long().clamp(min=0))
    found = found.view(-1, sum(columns), table.shape[1])
    if len(columns) == 1:
        return [found.flatten(1)]
    plain, *bags = found.split_with_sizes(columns, dim=1)
    _, *filled = (ids >= 0).to(table.dtype).unsqueeze(2).split_with_sizes(columns, dim=1)
    for bag, own in enumerate(weights):
        filled[bag] = filled[bag] if own is None else filled[bag] * own.unsqueeze(2)
    means = [
        (bag * f).sum(1) / f.abs().sum(1).clamp(min=1) for bag, f in zip(bags, filled, strict=True)
    ]
    return [plain.flatten(1), *means]


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        table: Tensor,
        ids: Tensor,
        columns: Sequence[int],
        numbers: Tensor,
        dtype: torch.dtype,
    ) -> Tensor:
        context.shape, context.ids = table.shape, (array(ids.int()), np.array(columns).cumsum())
        fields = columns[0] + len(columns) - 1
        out = torch.empty(len(ids), fields * table.shape[1] + numbers.shape[1], dtype=dtype)
        kernels().gather(array(table), *context.ids, array(numbers), array(out))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        total = torch.zeros(context.shape)
        kernels().scatter(array(gradient), *context.ids, array(total))
        return total, None, None, None, None
