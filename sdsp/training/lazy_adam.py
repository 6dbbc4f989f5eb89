"""Adam for a large embedding table, at the cost of only the rows that a batch uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from sdsp.models.embeddings import Embeddings
from sdsp.operators import gather_rows
from sdsp.training.lazy_adam_kernel import catch_up
from sdsp.training.optimizer import Adam


class LazyAdam:
    """Each step trains an excerpt of the table, whose rows first make up for missed steps."""

    def __init__(self, features: Embeddings, adam: Adam) -> None:
        """The table is the first of Adam's parameters."""
        self._features, self._adam = features, adam
        self._groups = adam.parameters, adam.means, adam.squares
        self._whole = [group[0] for group in self._groups]
        for tensor in self._whole:
            tensor.data = _on_huge_pages(tensor.data)
        self._arrays = [tensor.detach().numpy() for tensor in self._whole]
        self._marks = np.empty((len(features.table), 2), np.int32)
        self._step = self._earlier = 0
        self._rows = np.empty(0, np.int32)
        self._excerpt = np.empty((3, 0, features.table.shape[1]), np.float32)

    @contextmanager
    def training(self) -> Iterator[None]:
        """Afterwards every row is up to date, so scoring and checkpoints see an ordinary table."""
        self._marks[:], self._step, self._earlier = 0, 0, int(self._adam.steps[0])
        self._features.excerpt, self._drawn_at = self._excerpt_for, -1
        try:
            yield
        finally:
            self._features.excerpt = None
            self._put_back()
            for group, whole in zip(self._groups, self._whole, strict=True):
                group[0] = whole
        self._advance(self._arrays, self._step - self._marks[:, 0])

    def _excerpt_for(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """One for each step, although a backbone may embed its batch more than once."""
        if self._drawn_at != self._adam.calls:
            self._drawn_at, self._places = self._adam.calls, self._draw_excerpt(rows)
        return self._adam.parameters[0].requires_grad_(), self._places

    def _draw_excerpt(self, rows: Tensor) -> Tensor:
        self._put_back()
        wanted = rows.numpy().ravel()
        places, found = np.empty_like(wanted), np.empty((2, len(wanted)), np.int32)
        count = gather_rows.distinct(wanted, self._marks, self._step + 1, places, found)
        self._rows, missed = found[:, :count]
        self._excerpt = torch.empty(3, count, self._excerpt.shape[2]).numpy()
        for whole, part in zip(self._arrays, self._excerpt, strict=True):
            gather_rows.take(whole, self._rows, part)
        self._advance(list(self._excerpt), missed)
        self._step += 1
        for group, part in zip(self._groups, self._excerpt, strict=True):
            group[0] = torch.from_numpy(part)
        return torch.from_numpy(places).view(rows.shape)

    def _put_back(self) -> None:
        for whole, part in zip(self._arrays, self._excerpt, strict=True):
            gather_rows.put(whole, self._rows, part)
        self._rows = self._rows[:0]

    def _advance(self, arrays: list[np.ndarray], missed: np.ndarray) -> None:
        now, adam = self._earlier + self._step, self._adam
        catch_up(
            *arrays, missed, now, np.float32(adam.learning_rate), np.float32(adam.embedding_l2)
        )


def _on_huge_pages(tensor: Tensor) -> Tensor:
    """NumPy asks Linux for them and torch does not. Scattered rows are then quicker to reach."""
    room = np.empty(tensor.numel() + 16, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: tensor.numel()]  # on a cache line
    return torch.from_numpy(aligned).view(tensor.shape).copy_(tensor)
