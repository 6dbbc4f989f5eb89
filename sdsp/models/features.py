"""Encoded rows to each domain's input features. Shapes are as in `sdsp.models.backbone`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Inputs(NamedTuple):
    """The n features of one domain's rows, in two parts because joining them is a large copy."""

    embeddings: Tensor  # [fields x width, B]
    numbers: Tensor  # [numeric fields, B]

    def affine(self, weight: Tensor, bias: Tensor) -> Tensor:
        """weight [k, n] times all features, plus bias [k, 1]."""
        if not len(self.numbers):
            return torch.addmm(bias, weight, self.embeddings)
        of_embeddings, of_numbers = weight.split([len(self.embeddings), len(self.numbers)], dim=1)
        return torch.addmm(bias, of_numbers, self.numbers).addmm_(of_embeddings, self.embeddings)


class Features(nn.Module):
    """One table holds the embeddings of every field."""

    offsets: Tensor

    def __init__(self, table_sizes: Sequence[int], numbers: int, width: int) -> None:
        super().__init__()
        self.outputs = len(table_sizes) * width + numbers
        self.table = nn.Parameter(torch.randn(sum(table_sizes), width) * 1e-4)
        offsets = torch.tensor([0, *accumulate(table_sizes[:-1])])
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, ids: Tensor, numbers: Tensor, counts: Sequence[int]) -> dict[int, Inputs]:
        """The rows come grouped by domain. A domain with none is left out of the result."""
        present = {domain: count for domain, count in enumerate(counts) if count}
        sizes = list(present.values())
        embeddings = _Lookup.apply(self.table, *(ids + self.offsets).split(sizes))
        parts = zip(present, embeddings, numbers.split(sizes), strict=True)
        return {domain: Inputs(embedded.T, numeric.T) for domain, embedded, numeric in parts}


class _Lookup(torch.autograd.Function):
    """Several lookups that add into one gradient.

    Autograd would give each lookup a gradient the size of the table or, for one lookup that is
    then split, join the pieces again in a copy of the whole batch.
    """

    @staticmethod
    def forward(context: Any, table: Tensor, *ids: Tensor) -> tuple[Tensor, ...]:
        context.table_shape = table.shape
        context.save_for_backward(*ids)
        return tuple(table.index_select(0, rows.flatten()).view(len(rows), -1) for rows in ids)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        total = gradients[0].new_zeros(context.table_shape)
        for rows, gradient in zip(context.saved_tensors, gradients, strict=True):
            # With int64 indices this is several times faster on a CPU than nn.Embedding's backward.
            total.index_add_(0, rows.flatten(), gradient.reshape(rows.numel(), -1))
        return total, *[None] * len(gradients)
