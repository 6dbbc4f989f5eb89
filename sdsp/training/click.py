"""Click prediction, as the loop's task."""

from collections.abc import Iterator, Sequence
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sdsp.config import Settings, TrainingConfig
from sdsp.data.dataset import Dataset, Split
from sdsp.data.sampler import QuotaSampler
from sdsp.errors import DivergedError
from sdsp.models.network import Network
from sdsp.models.trainable import Weights
from sdsp.selection.selector import first_mask
from sdsp.training.history import histories
from sdsp.training.metrics import auc_influence, click_scores
from sdsp.training.results import Scores, Standing, merit
from sdsp.training.scoring import as_tensor, logits_for, shape_of
from sdsp.training.task import FEWEST_ROWS, USER_GROUPS, TrainingTask

_ROWS_DRAWN_AT_ONCE = 2**20
_LEAST_AWAY = 0.4  # or a long tail of ratings would press all other targets against a half
_ON_DEVICE: WeakValueDictionary[tuple[int, torch.device], Tensor] = WeakValueDictionary()


def _resident(array: np.ndarray, device: torch.device) -> Tensor:
    """Stacked trainings share one copy."""
    if (tensor := _ON_DEVICE.get((id(array), device))) is None:
        tensor = _ON_DEVICE[id(array), device] = as_tensor(array, device)
    return tensor


def graded_targets(train: Split, slope: float) -> np.ndarray:
    """From 0 to 1, with a half between the two labels. `slope` is per standard deviation."""
    assert train.ratings is not None
    ratings, positive = train.ratings.astype(float), train.labels > 0.5
    middle = (ratings[positive].min() + ratings[~positive].max()) / 2
    away = (np.abs(ratings - middle) / (ratings.std() or 1)).clip(min=_LEAST_AWAY)
    return torch.from_numpy(slope * np.where(positive, away, -away)).sigmoid().float().numpy()


class ClickTask(TrainingTask):
    sampler: QuotaSampler

    def __init__(
        self,
        data: Dataset,
        included: Sequence[bool],
        config: TrainingConfig,
        seed: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        train, batch_size, metric = data.splits["train"], config.batch_size, config.objective
        self.sampler = QuotaSampler(train.rows.counts.tolist(), batch_size, seed, included)
        self._data, self._included, self._device, self._metric = data, included, device, metric
        # Always for users' own data. The built-in sets have no need to pay for it.
        self._by_user = metric == "gauc" or data.encoder.recipe is not None
        self._scored = {name: data.splits[name].only(included) for name in ("validation", "test")}
        self._arrays = [train.rows.ids, train.rows.numbers, train.labels]  # held, for their ids
        if config.grading:
            self._arrays.append(graded_targets(train, config.grading))
        self._columns = [_resident(array, device) for array in self._arrays]

    def network(self, settings: Settings, start: Weights | None) -> Network:
        encoder, train = self._data.encoder, self._data.splits["train"].rows
        network = Network(settings, shape_of(encoder)).to(self._device)
        network.mask.select(
            first_mask(settings.get("selection.mask"), encoder.domains), self._device
        )
        if start:
            network.restore(network.snapshot() | start)
        elif (cross := network.cross) and cross.rank:
            pairs = train.ids[:, cross.columns][np.repeat(self._included, train.counts)]
            cross.history.copy_(histories(pairs, cross.sizes, cross.rank))
        return network

    def batches(self, steps: int) -> Iterator[Sequence[Tensor]]:
        batch_size = sum(self.sampler.quotas)
        at_once = max(1, _ROWS_DRAWN_AT_ONCE // batch_size)
        for done in range(0, steps, at_once):
            rows = as_tensor(self.sampler.take(min(at_once, steps - done)).ravel(), self._device)
            columns = (column.index_select(0, rows).split(batch_size) for column in self._columns)
            yield from zip(*columns, strict=True)

    def loss(self, network: Network, batch: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
        ids, numbers, labels, *graded = batch
        logits, hidden = network(ids, numbers, self.sampler.quotas)
        if not graded:
            return cross_entropy(logits, labels), hidden
        # It trains the calibration alone, and adds nothing to the loss that is reported.
        calibrating = cross_entropy(network.calibration(logits.detach()), labels)
        return cross_entropy(logits, graded[0]) + (calibrating - calibrating.detach()), hidden

    def evaluate(
        self, network: Network, name: str, weights: Sequence[Weights] = ()
    ) -> tuple[Scores, np.ndarray]:
        """With each row's logit."""
        split = self._scored[name]
        logits = logits_for(network, split.rows, weights)
        if not np.isfinite(logits).all():
            raise DivergedError("Training diverged: scores are not finite.")
        users = split.users if self._by_user else None
        return click_scores(split.labels, logits, split.rows.counts.tolist(), users), logits

    def standing(self, scores: Scores, of_rows: np.ndarray) -> Standing:
        split, influences = self._scored["validation"], []
        users = np.arange(len(of_rows)) if split.users is None else split.users
        edges = split.rows.counts.cumsum()[:-1]
        each = (np.split(own, edges) for own in (split.labels, of_rows, users % USER_GROUPS))
        for labels, own, groups in zip(*each, strict=True):
            enough = min(labels.sum(), (1 - labels).sum()) >= FEWEST_ROWS
            moves = auc_influence(labels, own, groups, USER_GROUPS) if enough else np.empty(0)
            influences.append(moves.round(7).tolist())
        return Standing(scores.by_domain[self._metric], influences)

    def objective(self, scores: Scores) -> float:
        return merit(scores.overall[self._metric], scores.overall["logloss"]) or 0.0

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        return list(map(merit, scores.by_domain[self._metric], scores.by_domain["logloss"]))
