"""How far a reconstruction is from the truth."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels
from sdsp.operators.segments import Segments


def reconstruction_error(
    guess: Tensor, bias: Tensor, relu: bool, truth: Tensor, by: Segments
) -> Tensor:
    """The sum over domains of the norm of `guess` [H, B] plus `bias` [B], less `truth`."""
    if is_compiled() and not truth.requires_grad:
        return _TotalMiss.apply(guess, bias, relu, truth, by.edges)  # type: ignore[no-any-return]
    misses = ((guess + bias).relu() if relu else guess + bias) - truth
    return torch.stack([torch.linalg.vector_norm(own) for own in by.split(misses)]).sum()


class _TotalMiss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, guess: Tensor, bias: Tensor, relu: bool, truth: Tensor, edges: np.ndarray
    ) -> Tensor:
        context.slope, each = guess.contiguous().clone(), np.empty(len(edges) - 1, np.float32)
        floor = np.float32(0 if relu else -np.inf)
        kernels().misses(array(context.slope), array(bias), floor, array(truth), edges, each)
        return torch.scalar_tensor(each.sum())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        of_guess = context.slope * gradient
        return of_guess, of_guess.sum(0), None, None, None
