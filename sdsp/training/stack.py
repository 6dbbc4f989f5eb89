"""Trainings of one shape that take their steps together, as one model mapped over all.

A GPU runs these small models faster than it can be given their operators. Stacked, an operator
serves every training, and a step is then replayed as a single CUDA graph.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sdsp.config.trial import TrialConfig
from sdsp.errors import DivergedError
from sdsp.training.loop import Training, TrainingUpdate

_FREE_TRAINING_KEYS = (
    *("seed", "learning_rate", "l2", "embedding_l2", "averaging", "objective", "checkpoint"),
    *("max_epochs", "patience", "patience_steps", "validation_interval"),
)
_STEPS_BEFORE_CAPTURE = 3


def can_stack(config: TrialConfig) -> bool:
    return config.method.stackable and vars(config.model_class).get("stackable", False)


def free_keys(config: TrialConfig) -> set[str]:
    """Those that change no tensor's shape, and no operator."""
    of_method = {f"selection.{key}" for key in config.method.free_keys}
    return of_method | {f"training.{key}" for key in _FREE_TRAINING_KEYS}


def same_shape(one: TrialConfig, other: TrialConfig) -> bool:
    return all(one.get(key) == other.get(key) for key in {*one, *other} - free_keys(one))


class _Loss(nn.Module):
    """One training's step up to its loss, with all that differs between trainings as arguments."""

    def __init__(self, training: Training) -> None:
        super().__init__()
        self.network, self.selector, self._task = training.network, training.selector, training.task

    def forward(self, batch: Sequence[Tensor], mask: Tensor, weight: Tensor) -> tuple[Any, ...]:
        with self.network.mask.standing_in(mask):
            loss, hidden = self._task.loss(batch)
        points, own_loss = self.selector.summarise(hidden)
        return loss if own_loss is None else loss + weight * own_loss, loss, points


class Stack:
    """Each training keeps its own rows, optimiser and mask, and its weights stay its own."""

    def __init__(self, trainings: Sequence[Training]) -> None:
        self.trainings, self._loss = list(trainings), _Loss(trainings[0])
        self._weights = {}
        each = zip(*(training.optimizer.parameters for training in trainings), strict=True)
        for (name, _), parameters in zip(self._loss.named_parameters(), each, strict=True):
            together = self._weights[name] = torch.stack(parameters).detach().requires_grad_()
            for parameter, own in zip(parameters, together.detach(), strict=True):
                parameter.data = own
        device = self._loss.network.device
        weights = [training.selector.loss_weight for training in trainings]
        self._loss_weights = torch.tensor(weights, device=device)
        # A graph reads and writes fixed addresses, so these are filled in place.
        self._masks = torch.stack([training.network.mask.table for training in trainings])
        self._totals = torch.zeros(len(trainings), device=device)
        self._batch: list[Tensor] = []
        self._graphed = _Graphed() if device.type == "cuda" else None

    def train_steps(self, steps: int) -> Tensor:
        """Returns the sum of each training's losses."""
        self._loss.train()
        self._totals.zero_()
        torch.stack([training.network.mask.table for training in self.trainings], out=self._masks)
        nearest_validation = min(training.steps_to_validation for training in self.trainings)
        streams = zip(*(training.task.batches(steps) for training in self.trainings), strict=True)
        for done, batches in enumerate(streams, start=1):
            columns = list(zip(*batches, strict=True))
            self._batch = self._batch or [torch.stack(column) for column in columns]
            for column, place in zip(columns, self._batch, strict=True):
                torch.stack(column, out=place)
            points = self._graphed(self._descend) if self._graphed else self._descend()
            if nearest_validation - done < self._loss.selector.remembered:
                copies = [own.clone() for own in points]
                for index, training in enumerate(self.trainings):
                    training.selector.remember([own[index] for own in copies])
        return self._totals

    def _descend(self) -> list[Tensor]:
        def one(weights: dict[str, Tensor], *arguments: Any) -> Any:
            return torch.func.functional_call(self._loss, weights, arguments)

        whole, losses, points = torch.vmap(one)(
            self._weights, self._batch, self._masks, self._loss_weights
        )
        weights = list(self._weights.values())
        gradients = torch.autograd.grad(whole.sum(), weights, materialize_grads=True)
        each = zip(*(gradient.contiguous() for gradient in gradients), strict=True)
        for training, own in zip(self.trainings, each, strict=True):
            training.optimizer.step(own)
        self._totals += losses.detach()
        return [own.detach() for own in points]


def run_stacked(
    trainings: dict[int, Training],
) -> Generator[list[tuple[int, TrainingUpdate | DivergedError]]]:
    """Yields at each validation. One that is over leaves `trainings`; remove any to stop it."""
    stack = None
    for training in trainings.values():
        training.begin()
    while trainings:
        if not stack or len(stack.trainings) != len(trainings):
            stack = Stack(list(trainings.values()))
        steps = min(training.steps_in_a_row for training in trainings.values())
        for training, loss in zip(trainings.values(), stack.train_steps(steps).cpu(), strict=True):
            training.count(steps, loss)
        paused = {key: own for key, own in trainings.items() if not own.steps_to_validation}
        reports = [(key, _validated(training)) for key, training in paused.items()]
        for key, report in reports:
            if isinstance(report, DivergedError) or report.outcome:
                del trainings[key]
        yield reports
        for training in paused.values():
            training.begin()


def _validated(training: Training) -> TrainingUpdate | DivergedError:
    try:
        return training.validate()
    except DivergedError as error:
        return error.with_traceback(None)  # whose frames would hold the stack in a cycle


class _Graphed:
    """A step that is recorded once its libraries have warmed up, and replayed from then on.

    It must be in no cycle, and so does not keep the step: a dead graph would hold its memory
    until a collection, and one collected during a capture breaks that capture.
    """

    def __init__(self) -> None:
        self._calls = 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._results: list[Tensor] = []

    def __call__(self, step: Callable[[], list[Tensor]]) -> list[Tensor]:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                results = step()
            torch.cuda.synchronize()
            return results
        if self._calls == _STEPS_BEFORE_CAPTURE + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):  # records, and runs nothing
                self._results = step()
        self._graph.replay()
        return self._results
