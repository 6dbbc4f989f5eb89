"""Estimates read off one model, with no training on subsets. Each is [D, D]: target, source.

Higher means that the source should help more. Only their order has a meaning.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sdsp.data.dataset import Split
from sdsp.selection.distances import nearest_point_distances
from sdsp.tasks.click.scoring import as_tensor
from sdsp.training.loop import Training
from sdsp.training.optimizer import BETAS, EPSILON

_ROWS = 8192  # of each domain
_PROTOTYPES, _ROUNDS = 10, 10


class Signals:
    def __init__(self, training: Training, train: Split, seed: int) -> None:
        self._training, self._network, self._train = training, training.network, train
        self._domains = len(train.rows.counts)
        self._random = np.random.default_rng(seed)

    def gradient_cosine(self) -> np.ndarray:
        products, earlier = np.zeros((self._domains,) * 2), []
        for domain, gradients in enumerate(self._gradients()):
            whole = torch.cat([gradient.flatten() for gradient in gradients])
            # Only what its rows touched, since D copies of a large table would not fit.
            touched = whole.nonzero().squeeze(1)
            earlier.append((touched, whole[touched]))
            for other, (places, values) in enumerate(earlier):
                products[domain, other] = products[other, domain] = whole[places] @ values
        lengths = np.sqrt(products.diagonal()).clip(min=EPSILON)
        return np.asarray(products / np.outer(lengths, lengths))

    def lookahead(self) -> np.ndarray:
        """The share of validation loss that the source's part of a step removes."""
        adam, counts = self._training.optimizer, self._train.rows.counts
        unbiasing = 1 - BETAS[1] ** float(adam.steps[0])
        before, weights, columns = self._losses(), self._network.snapshot(), []
        for share, gradients in zip(counts / counts.sum(), self._gradients(), strict=True):
            each = zip(adam.parameters, gradients, adam.squares, strict=True)
            for parameter, gradient, squares in each:
                step = share * gradient / ((squares / unbiasing).sqrt() + EPSILON)
                parameter.data.sub_(step.clamp_(-1, 1), alpha=adam.learning_rate)
            columns.append(1 - self._losses() / before)
            self._network.restore(weights)
        return np.column_stack(columns)

    @torch.no_grad()
    def order_free_prototypes(self) -> np.ndarray:
        """Minus SDSP's distance, between cluster centres of the mix, or else of the inputs."""
        points = []
        for ids, numbers, _, _, counts in self._samples():
            hidden = self._network(ids, numbers, counts).hidden
            points.append(centres(hidden[0].T if hidden else self._network.features(ids, numbers)))
        return -nearest_point_distances(torch.stack(points)).cpu().numpy()

    def _losses(self) -> np.ndarray:
        return np.array(self._training.evaluate("validation")[0].by_domain["logloss"], float)

    def _gradients(self) -> Iterator[tuple[Tensor, ...]]:
        for ids, numbers, labels, weights, counts in self._samples():
            # The shift that training adds to this domain's output.
            offset = float(self._training.task.offsets[np.argmax(counts)])
            logits = self._network(ids, numbers, counts).logits + offset
            loss = binary_cross_entropy_with_logits(logits, labels, weights / weights.mean())
            parameters = self._training.optimizer.parameters
            yield torch.autograd.grad(loss, parameters, materialize_grads=True)

    def _samples(self) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor, list[int]]]:
        """Training rows of one domain after another, for a network that keeps no statistics."""
        rows, device = self._train.rows, self._network.device
        self._network.eval()
        for domain, count in enumerate(rows.counts):
            drawn = self._random.choice(count, min(count, _ROWS), replace=False)
            drawn += rows.counts[:domain].sum()
            ids, numbers, labels = (
                as_tensor(column[drawn], device)
                for column in (rows.ids, rows.numbers, self._train.labels)
            )
            weights = torch.ones_like(labels)
            if self._train.weights is not None:
                weights = as_tensor(self._train.weights[drawn], device)
            counts = [len(drawn) * (d == domain) for d in range(self._domains)]
            yield ids, numbers, labels, weights, counts


def centres(rows: Tensor) -> Tensor:
    """[B, H] to [M, H] by k-means, begun from the rows at even quantiles of their length."""
    ranks = ((torch.arange(_PROTOTYPES) + 0.5) * len(rows) / _PROTOTYPES).long()
    points = rows[rows.norm(dim=1).argsort()[ranks]]
    for _ in range(_ROUNDS):
        nearest = torch.cdist(rows, points).argmin(1)
        members = torch.nn.functional.one_hot(nearest, _PROTOTYPES).T.float()
        sizes = members.sum(1, keepdim=True)
        points = torch.where(sizes > 0, members @ rows / sizes.clamp(min=1), points)
    return points
