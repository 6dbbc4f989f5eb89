"""Click prediction, as the loop's task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sdsp.config import Settings, TrainingConfig
from sdsp.data.dataset import Dataset, Split
from sdsp.data.encoder import EncodedRows
from sdsp.data.sampler import QuotaSampler
from sdsp.errors import DivergedError
from sdsp.models.network import Network
from sdsp.models.trainable import Weights
from sdsp.selection.selector import first_mask
from sdsp.tasks.click.borrowing import first_blend, training_counts
from sdsp.tasks.click.calibration import fit_calibration
from sdsp.tasks.click.cooccurrence import histories
from sdsp.tasks.click.samples import training_sample, typical_rows
from sdsp.tasks.click.scoring import as_tensor, logits_for, shape_of
from sdsp.tasks.click.validation import Judge, check_of, scores_of
from sdsp.training.results import Check, Scores, ValidationScores
from sdsp.training.task import TrainingTask

_ROWS_DRAWN_AT_ONCE = 2**20
_HEAD_START_STEPS = 100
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
        self._data, self._included, self._device = data, np.array(included), device
        self._counts = training_counts(data, self._included)
        self._borrows = data.summary.borrows & self._included
        # Always for users' own data. The built-in sets have no need to pay for it.
        by_user = metric == "gauc" or data.encoder.mapping is not None
        self._scored = {
            name: replace(own, users=own.users if by_user else None)
            for name in ("validation", "test")
            for own in [data.splits[name].only(included)]
        }
        self._judge = Judge(data.splits["validation"].only(included), metric, self._borrows)
        targets = graded_targets(train, config.grading) if config.grading else None
        # Held, since `_resident` knows them by their ids.
        self._arrays = [train.rows.ids, train.rows.numbers, train.labels, train.weights, targets]
        self._columns = [own if own is None else _resident(own, device) for own in self._arrays]

    def network(self, settings: Settings, start: Weights | None) -> Network:
        encoder, train = self._data.encoder, self._data.splits["train"].rows
        network = Network(settings, shape_of(encoder)).to(self._device)
        mask = first_mask(settings.get("selection.mask"), encoder.domains)
        network.mask.select(mask, self._device)
        if start:
            network.restore(network.snapshot() | start | network.blend.tensors())
        elif (cross := network.cross) and cross.rank:
            pairs = train.ids[:, cross.columns][np.repeat(self._included, train.counts)]
            cross.history.copy_(histories(pairs, cross.sizes, cross.rank))
        sample = training_sample(self._data, self._included)
        parts = sample.by_domain(logits_for(network, sample.rows))
        outputs = np.array([own.mean() if len(own) else 0 for own in parts], float)
        network.blend = first_blend(self._data, self._counts, self._borrows, outputs)
        # A borrower trains its own output too, from its base rate like the others.
        self.offsets = (network.blend.shifts + network.blend.factors @ outputs)[:-1] - outputs
        return network

    def batches(self, steps: int) -> Iterator[Sequence[Tensor]]:
        batch_size, fair = sum(self.sampler.quotas), self._loss_shares()
        offsets, early, later = map(self._spread, (self.offsets, fair * self._head_start(), fair))
        at_once = max(1, _ROWS_DRAWN_AT_ONCE // batch_size)
        for done in range(0, steps, at_once):
            first, drawn = self.sampler.steps, self.sampler.take(min(at_once, steps - done))
            rows = as_tensor(drawn.ravel(), self._device)
            *columns, weights, targets = (
                () if own is None else own.index_select(0, rows).split(batch_size)
                for own in self._columns
            )
            for at in range(len(drawn)):
                shares = early if first + at < _HEAD_START_STEPS else later
                shares = shares * weights[at] if weights else shares
                graded = [targets[at]] if targets else []
                yield *(own[at] for own in columns), offsets, shares, *graded

    def _head_start(self) -> np.ndarray:
        """Small domains count for more at first, while the shared layers take their shape.

        Otherwise those serve only the largest, and a domain unlike it finds nothing to build on.
        """
        rows = self._counts.rows
        boosts = np.where(self._borrows, 1, np.sqrt(rows.max() / rows.clip(min=1)))
        return np.asarray(boosts / np.average(boosts, weights=rows))

    def _spread(self, by_domain: np.ndarray) -> Tensor:
        return as_tensor(by_domain.repeat(self.sampler.quotas).astype(np.float32), self._device)

    def _loss_shares(self) -> np.ndarray:
        """A domain is in every batch, however small. Its few rows must not count more for that."""
        rows = self._data.splits["train"].rows.counts * (self._counts.rows > 0)
        quotas = np.array(self.sampler.quotas)
        fair = rows / rows.sum() * quotas.sum() / quotas.clip(min=1)
        return np.asarray(fair * rows.sum() / self._counts.mass.sum())

    def loss(self, network: Network, batch: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
        ids, numbers, labels, offsets, weights, *graded = batch
        logits, hidden = network(ids, numbers, self.sampler.quotas)
        if not graded:
            return cross_entropy(logits + offsets, labels, weights), hidden
        # It trains the calibration alone, and adds nothing to the loss that is reported.
        calibrating = cross_entropy(network.calibration(logits.detach()) + offsets, labels, weights)
        loss = cross_entropy(logits + offsets, graded[0], weights)
        return loss + (calibrating - calibrating.detach()), hidden

    def evaluate(
        self, network: Network, name: str, weights: Sequence[Weights] = ()
    ) -> tuple[Scores, np.ndarray]:
        """With each row's logit."""
        logits = self._logits(network, self._scored[name].rows, weights)
        return scores_of(self._scored[name], logits), logits

    def _logits(
        self, network: Network, rows: EncodedRows, weights: Sequence[Weights]
    ) -> np.ndarray:
        logits = logits_for(network, rows, weights)
        if not np.isfinite(logits).all():
            raise DivergedError("Training diverged: scores are not finite.")
        return logits

    def standing(self, scores: Scores, of_rows: np.ndarray) -> ValidationScores:
        return self._judge.standing(scores, of_rows)

    def objective(self, scores: Scores) -> float:
        return self._judge.objective(scores)

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        return self._judge.domain_objectives(scores)

    def progress(self, scores: Scores, of_rows: np.ndarray) -> tuple[float, list[float | None]]:
        return self._judge.progress(scores, of_rows), self.domain_objectives(scores)

    def calibrated(self, network: Network, weights: Sequence[Weights]) -> list[Weights]:
        validation = self._scored["validation"]
        largest = (self._data.splits["train"].rows.counts * self._included).argmax()
        served = [*weights, weights[largest]]  # the fallback has the largest domain's
        samples = typical_rows(self._data, self._included)
        logits = self._logits(network, samples.rows, served)
        each = zip(samples.by_domain(logits), validation.rows.counts, strict=False)
        held_out = np.concatenate([own[:count] for own, count in each])
        fitted = fit_calibration(validation, held_out, samples, logits, self._counts, self._borrows)
        blend = network.blend.rescaled(*fitted)
        distinct = {id(own): own | blend.tensors() for own in weights}
        return [distinct[id(own)] for own in weights]

    def check(self, of_test_rows: np.ndarray) -> Check:
        return check_of(self._data.splits["test"].only(self._included.tolist()), of_test_rows)
