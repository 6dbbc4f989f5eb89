"""MSDCR's discriminators, which guess the domain that some preferences came from."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

LOWERS, RAISES = 1, -1  # what a side does to the cross-entropy
_HIDDEN, _LEAK = 128, 0.2


class Discriminator(nn.Module):
    def __init__(self, inputs: int, domains: int, sides: tuple[int, int], capped: bool) -> None:
        """`sides` are its own, and that of the encoders before it."""
        super().__init__()
        self._sides, self._capped = sides, capped
        self.layers = nn.Sequential(
            nn.Linear(inputs, _HIDDEN), nn.LeakyReLU(_LEAK), nn.Linear(_HIDDEN, domains)
        )

    def forward(self, preferences: Tensor, lengths: np.ndarray, among: list[int]) -> Tensor:
        """One loss for both sides to descend, from [S, B, M, d]. Empty histories take no part."""
        total, present = preferences.new_zeros(()), np.flatnonzero(lengths)
        if len(among) < 2 or not len(present):
            return total
        sources = np.searchsorted(among, present // lengths.shape[1])
        places, truth = (torch.as_tensor(own, device=total.device) for own in (present, sources))
        rows = preferences.flatten(2).flatten(0, 1).index_select(0, places)
        fixed = {name: weight.detach() for name, weight in self.layers.named_parameters()}
        guesses = self.layers(rows.detach()), functional_call(self.layers, fixed, (rows,))
        for side, logits in zip(self._sides, guesses, strict=True):
            losses = nn.functional.cross_entropy(logits[:, among], truth, reduction="none")
            if side == RAISES and self._capped:  # past chance, there is nothing more to gain
                losses = losses.clamp(max=math.log(len(among)))
            total = total + side * losses.mean()
        return total
