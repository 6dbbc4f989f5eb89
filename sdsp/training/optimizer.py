"""Adam with L2, through torch's fused kernel."""

from collections.abc import Sequence

import torch
from torch import Tensor

BETAS, EPSILON = (0.9, 0.999), 1e-8


class Adam:
    """`torch.optim.Adam(fused=True)`, less its checks at each step and its second of imports."""

    def __init__(
        self,
        parameters: Sequence[Tensor],
        learning_rate: float,
        l2: float,
        embedding_l2: float | None = None,
        largest_gradient: float | None = None,
    ) -> None:
        """The embeddings come first, as from `Trainable.table_first`."""
        self.parameters, self.learning_rate, self._l2 = list(parameters), learning_rate, l2
        self.embedding_l2 = l2 if embedding_l2 is None else embedding_l2
        self.means = [torch.zeros_like(parameter) for parameter in parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in parameters]
        self.steps = [parameter.new_zeros(()) for parameter in parameters]
        self._largest = largest_gradient
        self.calls = 0  # of `step`, in this process

    def state(self) -> list[Tensor]:
        return [*self.means, *self.squares, *self.steps]

    def restore(self, state: Sequence[Tensor]) -> None:
        for own, saved in zip(self.state(), state, strict=True):
            own.copy_(saved)

    def descend(self, loss: Tensor, count: int | None = None) -> None:
        """For the first `count` parameters, or all."""
        gradients = torch.autograd.grad(loss, self.parameters[:count], materialize_grads=True)
        if self._largest:
            norm = torch.stack(torch._foreach_norm(gradients)).norm()
            gradients = torch._foreach_mul(gradients, self._largest / norm.clamp(min=self._largest))
        self.step(gradients)

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        self.calls += 1
        torch._foreach_add_(self.steps[: len(gradients)], 1)
        if apart := int(self.embedding_l2 != self._l2):
            self._update(slice(apart), gradients, self.embedding_l2)
        if len(gradients) > apart:
            self._update(slice(apart, len(gradients)), gradients, self._l2)

    def _update(self, given: slice, gradients: Sequence[Tensor], l2: float) -> None:
        torch._fused_adam_(
            self.parameters[given],
            [own.contiguous() for own in gradients[given]],  # the kernel ignores strides
            self.means[given],
            self.squares[given],
            [],
            self.steps[given],
            lr=self.learning_rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=l2,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )
