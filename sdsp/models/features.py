"""Encoded rows to each domain's input features. Shapes are as in `sdsp.models.backbone`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Width(int):
    """The number n of input features, which come as embeddings and then numbers."""

    embeddings: int  # how many of the n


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

    def __init__(
        self, table_sizes: Sequence[int], numbers: int, width: int, slots: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.outputs = Width(len(table_sizes) * width + numbers)
        self.outputs.embeddings = len(table_sizes) * width
        self.table = nn.Parameter(torch.randn(sum(table_sizes), width) * 1e-4)
        self.columns = [len(table_sizes) - len(slots), *slots]  # the plain fields, then each bag
        starts = torch.tensor([0, *accumulate(table_sizes)][:-1], dtype=torch.int64)
        offsets = starts.repeat_interleave(
            torch.tensor([1] * self.columns[0] + [*slots], dtype=torch.int64)
        )
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, ids: Tensor, numbers: Tensor, counts: Sequence[int]) -> dict[int, Inputs]:
        """The rows come grouped by domain. A domain with none is left out of the result."""
        present = {domain: count for domain, count in enumerate(counts) if count}
        sizes = list(present.values())
        if len(self.columns) == 1:
            embeddings = _Lookup.apply(self.table, *(ids + self.offsets).split(sizes))
        else:
            (every,) = _Lookup.apply(self.table, ids.clamp(min=0) + self.offsets)
            embeddings = self.pooled(every, ids).split(sizes)
        parts = zip(present, embeddings, numbers.split(sizes), strict=True)
        return {domain: Inputs(embedded.T, numeric.T) for domain, embedded, numeric in parts}

    def pooled(self, embedded: Tensor, ids: Tensor) -> Tensor:
        """[B, columns x width] to [B, fields x width]: a bag is the mean of its items."""
        width = self.table.shape[1]
        plain, *bags = embedded.unflatten(1, (-1, width)).split(self.columns, dim=1)
        _, *filled = (ids >= 0).to(embedded.dtype).unsqueeze(2).split(self.columns, dim=1)
        means = [
            (bag * f).sum(1) / f.sum(1).clamp(min=1) for bag, f in zip(bags, filled, strict=True)
        ]
        return torch.cat([plain.flatten(1), *means], dim=1)


class _Lookup(torch.autograd.Function):
    """Several lookups that add into one gradient.

    Autograd would give each lookup a gradient the size of the table or, for one lookup that is
    then split, join the pieces again in a copy of the whole batch.
    """

    @staticmethod
    def forward(context: Any, table: Tensor, *ids: Tensor) -> tuple[Tensor, ...]:
        context.table_shape = table.shape
        context.save_for_backward(*ids)
        return tuple(
            table.index_select(0, rows.flatten()).view(len(rows), rows.shape[1] * table.shape[1])
            for rows in ids
        )

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        total = gradients[0].new_zeros(context.table_shape)
        for rows, gradient in zip(context.saved_tensors, gradients, strict=True):
            # With int64 indices this is several times faster on a CPU than nn.Embedding's backward.
            total.index_add_(0, rows.flatten(), gradient.reshape(rows.numel(), total.shape[1]))
        return total, *[None] * len(gradients)
