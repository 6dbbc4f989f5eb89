"""The weighted sum of experts."""

from typing import Any

import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels


def mix(experts: Tensor, weights: Tensor, width: int) -> Tensor:
    """Experts [E x H, B] before their ReLU, and weights [E, B], to their mix [H, B]."""
    if is_compiled():
        return _Mix.apply(experts, weights, width)  # type: ignore[no-any-return]
    return (experts.relu().view(len(weights), width, -1) * weights.unsqueeze(1)).sum(0)


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, experts: Tensor, weights: Tensor, width: int) -> Tensor:
        context.save_for_backward(experts, weights)
        out = torch.empty(width, weights.shape[1])
        kernels().mix(array(experts), array(weights), array(out))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        experts, weights = context.saved_tensors
        results = experts.new_empty(experts.shape), weights.new_zeros(weights.shape)
        kernels().unmix(*map(array, (gradient, experts, weights, *results)))
        return *results, None
