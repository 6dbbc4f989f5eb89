"""Adam with L2, through torch's fused kernel."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """`torch.optim.Adam(fused=True)`, less the second that class takes to import the compiler."""

    def __init__(self, parameters: Sequence[Tensor], learning_rate: float, l2: float) -> None:
        self._parameters, self._learning_rate, self._l2 = list(parameters), learning_rate, l2
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._steps = [parameter.new_zeros(()) for parameter in parameters]

    def state(self) -> list[Tensor]:
        return [*self._means, *self._squares, *self._steps]

    def restore(self, state: Sequence[Tensor]) -> None:
        for own, saved in zip(self.state(), state, strict=True):
            own.copy_(saved)

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self._parameters,
                [gradient.contiguous() for gradient in gradients],  # the kernel ignores strides
                self._means,
                self._squares,
                max_exp_avg_sqs=[],
                state_steps=self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._learning_rate,
                weight_decay=self._l2,
                eps=1e-8,
                maximize=False,
            )
