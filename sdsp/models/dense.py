"""Layers over `Rows`: activations are [B, features]."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from sdsp.models.mask import DomainMask

M = TypeVar("M", bound=nn.Module)
MOMENTUM = 0.1
_LARGE_WEIGHT, _MANY_ROWS = 2048, 256


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, which on a CPU is up to twice as fast as a convolution.

    That goes to oneDNN, which unlike MKL uses AVX-512 on any maker's processor. Dilating a 1 x 1
    kernel changes no result, and stops torch from choosing its own convolution instead.
    """
    if torch.jit.is_tracing() or not x.is_cpu:  # type: ignore[attr-defined]
        return functional.linear(x, weight, bias)
    if weight.numel() < _LARGE_WEIGHT or len(x) < _MANY_ROWS or torch.is_autocast_enabled("cpu"):
        return functional.linear(x, weight, bias)
    image = x.contiguous().view(1, 1, *x.shape).permute(0, 3, 1, 2)
    result = functional.conv2d(image, weight[:, :, None, None], bias, dilation=2)
    return result.permute(0, 2, 3, 1).reshape(len(x), -1)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class BatchNorm(nn.BatchNorm1d):
    """A single row has no spread, and takes the running statistics."""

    def forward(self, x: Tensor) -> Tensor:
        statistics, learns = (self.running_mean, self.running_var), self.training and len(x) > 1
        # Never None: ONNX export cannot always tell how many of these to make up.
        weight = self.weight if self.affine else x.new_ones(self.num_features)
        bias = self.bias if self.affine else x.new_zeros(self.num_features)
        return functional.batch_norm(x, *statistics, weight, bias, learns, MOMENTUM)


class PartitionedNorm(nn.Module):
    """Standardises one domain's rows. Its running statistics begin as the first batch's."""

    mean: Tensor
    variance: Tensor
    momentum: Tensor

    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self._epsilon = epsilon
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))
        self.register_buffer("momentum", torch.ones(()))

    def forward(self, x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        if not self.training or len(x) < 2:
            return (x - self.mean) * (scale * (self.variance + self._epsilon).rsqrt()) + shift
        mean, unbiased = torch.zeros_like(self.mean), torch.zeros_like(self.variance)
        result = functional.batch_norm(x, mean, unbiased, scale, shift, True, 1.0, self._epsilon)
        self.mean.lerp_(mean, self.momentum)
        self.variance.lerp_(unbiased * (1 - 1 / len(x)), self.momentum)
        self.momentum.fill_(MOMENTUM)
        return result


class Dropout(nn.Dropout):
    """Takes 16 random bits for a unit, since drawing is most of dropout's time on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        words = x.new_empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape)
        kept = (draws >= round(self.p * 2**16) - 2**15).view(torch.uint8)
        return x * kept.to(x.dtype).div_(1 - self.p)


class Each(nn.ModuleList, Generic[M]):
    """So many fresh copies of a layer: one for each domain, or each expert."""

    def __init__(self, count: int, make: Callable[[], M]) -> None:
        super().__init__(make() for _ in range(count))

    def __getitem__(self, index: int) -> M:  # type: ignore[override]
        return super().__getitem__(index)  # type: ignore[return-value]

    def __iter__(self) -> Iterator[M]:
        return super().__iter__()  # type: ignore[return-value]


def mlp(inputs: int, widths: Sequence[int], norm: bool = True) -> nn.Sequential:
    """Each layer is affine, then batch norm if `norm`, then ReLU."""
    layers: list[nn.Module] = []
    for before, after in pairwise([inputs, *widths]):
        layers += [Linear(before, after), *[BatchNorm(after)] * norm, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def head(inputs: int, widths: Sequence[int], norm: bool = True) -> nn.Sequential:
    """An `mlp`, and then logits [B]."""
    return nn.Sequential(
        *mlp(inputs, widths, norm), Linear([inputs, *widths][-1], 1), nn.Flatten(0)
    )


class StarLinear(nn.Module):
    """An affine map whose weight is a shared one times a branch's own, and whose biases add."""

    def __init__(
        self, inputs: int, outputs: int, branches: int, bound: float, bias_bound: float = 0
    ) -> None:
        super().__init__()
        # The shared one is last.
        self.weight = nn.Parameter(
            torch.empty(branches + 1, outputs, inputs).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.rand(branches + 1, outputs) * bias_bound)

    def forward(self, x: Tensor, branch: int) -> Tensor:
        return linear(x, self.weight[-1] * self.weight[branch], self.bias[-1] + self.bias[branch])


def xavier_bound(inputs: int, outputs: int) -> float:
    return float((6 / (inputs + outputs)) ** 0.5)


def scaling_gate(inputs: int, hidden: int, width: int) -> nn.Sequential:
    """PEPNet's gate, to be doubled: a factor for each of `width` units."""
    return nn.Sequential(*mlp(inputs, [hidden], norm=False), Linear(hidden, width), nn.Sigmoid())


def mixed(experts: Tensor, logits: Tensor, mask: DomainMask, domain: int) -> Tensor:
    """Experts [B, E, H] and their gate's logits [B, E] to the masked mix [B, H]."""
    weights = mask.weights(logits.T.contiguous(), domain)
    return (experts * weights.T.unsqueeze(2)).sum(1)
