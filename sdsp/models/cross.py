"""A feature cross: the product of two fields' embeddings, added to any backbone's logit."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from sdsp.models.embeddings import Inputs


class Cross(nn.Module):
    """Each domain weights the product's terms in its own way, and so can also ignore them."""

    history: Tensor

    def __init__(
        self, columns: Sequence[int], sizes: Sequence[int], width: int, rank: int, domains: int
    ) -> None:
        """`sizes` are the two fields' numbers of ids. A `rank` of 0 goes without histories."""
        super().__init__()
        self.columns, self.sizes, self.rank = list(columns), list(sizes), rank
        self.weights = nn.Parameter(torch.zeros(domains, 1, width))  # less one, for L2's sake
        if rank:
            self.register_buffer("history", torch.zeros(sum(sizes), rank))
            self.from_history = nn.Parameter(torch.zeros(2, rank, width))

    def forward(self, inputs: Inputs) -> Tensor:
        """[B]."""
        sides = list(inputs.features.of_fields(inputs.ids, self.columns))
        if self.rank:
            places = zip(self.columns, accumulate(self.sizes, initial=0), strict=False)
            for side, (column, start) in enumerate(places):
                seen = self.history.index_select(0, inputs.ids[:, column].long() + start)
                sides[side] = torch.addmm(sides[side], seen, self.from_history[side])
        return inputs.segments.product(self.weights + 1, (sides[0] * sides[1]).T).squeeze(0)
