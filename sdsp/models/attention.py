"""Attention of a candidate item on a sequence of items, added to any backbone's logit."""

import torch
from torch import Tensor, nn

from sdsp.models.embeddings import Inputs

_NO_ATTENTION = -1e4


class Attention(nn.Module):
    """The items that are most like the candidate count most, and may raise or lower its score."""

    def __init__(self, candidate: int, slots: slice, domains: int) -> None:
        """Both are columns of the ids."""
        super().__init__()
        self.candidate, self.slots = candidate, slots
        # Both less one, for L2's sake.
        self.sharpness = nn.Parameter(torch.zeros(1))
        self.weights = nn.Parameter(torch.zeros(domains, 1, 1))

    def forward(self, inputs: Inputs) -> Tensor:
        """[B]."""
        candidate, items = inputs.features.of_sequence(inputs.ids, self.candidate, self.slots)
        # Unknown items share one embedding, which does not make them alike.
        known = (inputs.ids[:, self.slots] > 0).float().T
        likeness = (items * candidate).sum(2).T * known
        # One more, empty slot takes the attention where no item is like the candidate.
        scores = likeness * (self.sharpness + 1) + (1 - known) * _NO_ATTENTION
        shares = nn.functional.pad(scores, (0, 0, 0, 1)).softmax(0)[:-1]
        attended = (shares * likeness).sum(0, keepdim=True)
        return (inputs.segments.spread(self.weights + 1) * attended).squeeze(0)
