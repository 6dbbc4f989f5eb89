"""Encoded rows to input features. Shapes are as in `sdsp.models.backbone`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor, nn

from sdsp.operators.lookup import lookup
from sdsp.operators.segments import Segments


class Width(int):
    """The number n of input features, which come as embeddings and then numbers."""

    embeddings: int  # how many of the n


class Embeddings(nn.Module):
    """One table holds the embeddings of every field."""

    offsets: Tensor

    def __init__(
        self,
        table_sizes: Sequence[int],
        numbers: int,
        width: int,
        slots: Sequence[int] = (),
        weighted: Sequence[bool] = (),
        owners: Sequence[int] = (),
    ) -> None:
        """`owners` has, for each field, the one whose part of the table it reads."""
        super().__init__()
        self._weighted = list(weighted) if any(weighted) else []
        self.outputs = Width(len(table_sizes) * width + numbers)
        self.outputs.embeddings = len(table_sizes) * width
        self.table = nn.Parameter(torch.randn(sum(table_sizes), width).mul_(1e-4))
        self.columns = [len(table_sizes) - len(slots), *slots]  # the plain fields, then each pooled
        starts = torch.tensor([0, *accumulate(table_sizes)][:-1], dtype=torch.int32)
        starts = starts[list(owners)] if owners else starts
        offsets = starts.repeat_interleave(
            torch.tensor([1] * self.columns[0] + [*slots], dtype=torch.int64)
        )
        self.register_buffer("offsets", offsets, persistent=False)
        # Given rows of the table, an optimiser may answer with a smaller one and the rows in it.
        self.excerpt: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None

    def forward(self, ids: Tensor, numbers: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """[B, n]. A pooled field is the mean of its slots, without those that are -1."""
        return lookup(*self._table_and_rows(ids), self.columns, numbers, dtype, self._weights(ids))

    def of_fields(self, ids: Tensor, columns: list[int]) -> Sequence[Tensor]:
        """The embeddings [B, width] of some plain fields."""
        table, rows = self._table_and_rows(ids)
        rows = torch.stack([rows[:, column] for column in columns], 1)
        found = lookup(table, rows, [len(columns)], table.new_empty(0, 0), torch.float32)
        return found.chunk(len(columns), 1)

    def of_sequence(self, ids: Tensor, candidate: int, slots: slice) -> Sequence[Tensor]:
        """[B, 1, width] and [B, slots, width]. An empty slot gets any embedding."""
        table, rows = self._table_and_rows(ids)
        rows = torch.cat([rows[:, candidate : candidate + 1], rows[:, slots].clamp(min=0)], 1)
        count = slots.stop - slots.start
        found = lookup(table, rows, [1 + count], table.new_empty(0, 0), torch.float32)
        return found.view(-1, 1 + count, table.shape[1]).split_with_sizes([1, count], dim=1)

    def _weights(self, ids: Tensor) -> list[Tensor | None]:
        """For each pooled field, if any has them. They follow the ids."""
        if not self._weighted:
            return []
        sizes = [slots for slots, own in zip(self.columns[1:], self._weighted, strict=True) if own]
        parts = iter(ids[:, sum(self.columns) :].float().split_with_sizes(sizes, dim=1))
        return [next(parts) if own else None for own in self._weighted]

    def _table_and_rows(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        ids = ids[:, : sum(self.columns)] if self._weighted else ids
        rows = ids + self.offsets if len(self.columns) == 1 else ids + self.offsets * (ids >= 0)
        return self.excerpt(rows) if self.excerpt else (self.table, rows)


@dataclass(frozen=True)
class Inputs:
    """A batch, grouped by domain and not yet embedded. Iterating gives the domains present."""

    features: Embeddings
    ids: Tensor
    numbers: Tensor
    segments: Segments
    dtype: torch.dtype = torch.float32  # the least that the backbone may compute in

    def __iter__(self) -> Iterator[int]:
        return iter(self.segments.domains)

    def rows(self, numbers: bool = True) -> Tensor:
        """[B, n], or only the embeddings."""
        return self.features.forward(self.ids, self.numbers if numbers else self.numbers[:, :0])

    def with_ones(self) -> Tensor:
        """[n + 1, B] in `dtype`. The row of ones lets a single product add the bias too."""
        numbers = nn.functional.pad(self.numbers, (0, 1), value=1)
        return self.features.forward(self.ids, numbers, self.dtype).T
