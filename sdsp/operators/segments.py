"""Products in which each domain has its own weights, for a batch [features, B] grouped by domain.

`product` and `outer` are each other's derivatives.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdsp.operators.compiling import array, is_compiled, kernels

_SMALL = 1024  # weights of one domain; beyond that, a library's product beats a simple loop


class Segments:
    """Nothing here reads a size when one domain is present, so a backbone can be traced."""

    def __init__(self, counts: Sequence[int]) -> None:
        self.sizes = list(counts)
        self.domains = [domain for domain, count in enumerate(counts) if count]  # those present
        self.counts = [count for count in counts if count]
        self.edges = np.array([0, *counts]).cumsum()

    @classmethod
    def alone(cls, domain: int, domains: int, rows: int = 1) -> "Segments":
        """One domain's batch. Only the compiled products need the true number of its rows."""
        return cls([rows * (d == domain) for d in range(domains)])

    def split(self, every: Tensor, axis: int = 1) -> Sequence[Tensor]:
        return every.split_with_sizes(self.counts, axis) if len(self.counts) > 1 else [every]

    def spread(self, by_domain: Tensor) -> Tensor:
        """[D, k, 1] to something that broadcasts to [k, B]."""
        if len(self.counts) == 1:
            return by_domain[self.domains[0]]
        own = zip(self.domains, self.counts, strict=True)
        return torch.cat([by_domain[domain].expand(-1, count) for domain, count in own], 1)

    def own(self, every: Tensor) -> Tensor:
        """[D, k, B] on the CPU to [k, B]: of each row, its own domain's."""
        return every.gather(0, self._of_rows.expand(1, every.shape[1], -1)).squeeze(0)

    @cached_property
    def _of_rows(self) -> Tensor:
        return torch.from_numpy(np.repeat(self.domains, self.counts))

    def product(self, weights: Tensor, x: Tensor) -> Tensor:
        """[D, O, K] and [K, B] to [O, B]. A further column of `weights` is a bias."""
        if is_compiled() and x.is_contiguous() and _is_small(x, *weights.shape[1:]):
            return _Product.apply(weights, x, self.edges)  # type: ignore[no-any-return]
        inputs, own = len(x), weights.unbind() if len(self.counts) > 1 else weights
        parts = [
            torch.addmm(own[d][:, inputs:], own[d][:, :inputs], rows)
            if weights.shape[2] > inputs
            else own[d] @ rows
            for d, rows in zip(self.domains, self._columns(x), strict=True)
        ]
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]

    def outer(self, a: Tensor, b: Tensor) -> Tensor:
        """[O, B] and [K, B] to [D, O, K], summed over each domain's rows. All must be present."""
        if is_compiled() and _is_small(a, len(a), len(b)):
            return _Outer.apply(a, b, self.edges)  # type: ignore[no-any-return]
        return torch.stack([x @ y.T for x, y in zip(self.split(a), self.split(b), strict=True)])

    def _columns(self, x: Tensor) -> Sequence[Tensor]:
        """Split as it lies in memory, since its gradient is joined along the same axis."""
        return self.split(x) if x.is_contiguous() else [rows.T for rows in self.split(x.T, 0)]


def _is_small(x: Tensor, outputs: int, inputs: int) -> bool:
    return x.dtype == torch.float32 and outputs * inputs <= _SMALL


def _product(weights: np.ndarray, x: np.ndarray, edges: np.ndarray) -> Tensor:
    out = torch.empty(weights.shape[1], x.shape[1])
    kernels().product(np.ascontiguousarray(weights), x, edges, out.numpy())
    return out


def _outer(a: np.ndarray, b: np.ndarray, edges: np.ndarray, columns: int) -> Tensor:
    out = torch.empty(len(edges) - 1, len(a), columns)
    kernels().outer(a, b, edges, out.numpy())
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, x: Tensor, edges: np.ndarray) -> Tensor:
        context.arrays = array(weights), array(x), edges
        return _product(*context.arrays)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (weights, x, edges), passed = context.arrays, array(gradient)
        of_x = _product(weights[..., : len(x)].mT, passed, edges)
        return _outer(passed, x, edges, weights.shape[2]), of_x, None


class _Outer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor, edges: np.ndarray) -> Tensor:
        arrays = context.arrays = array(a), array(b), edges
        return _outer(*arrays, len(b))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (a, b, edges), passed = context.arrays, array(gradient)
        of_a, of_b, _ = context.needs_input_grad
        return (
            _product(passed, b, edges) if of_a else None,
            _product(passed.mT, a, edges) if of_b else None,
            None,
        )
