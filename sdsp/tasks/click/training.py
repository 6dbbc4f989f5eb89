"""The batches, loss and scores of one training for clicks."""

from collections.abc import Iterator, Sequence
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset, Split
from sdsp.data.encoder import EncodedRows
from sdsp.data.with_history import with_history
from sdsp.errors import DivergedError
from sdsp.models.network import Network
from sdsp.models.scoring import as_tensor, logits_for, shape_of
from sdsp.models.trainable import Weights
from sdsp.tasks.click.borrowing import first_blend, training_counts
from sdsp.tasks.click.calibration import fit_calibration
from sdsp.tasks.click.cold_ids import IdDropout
from sdsp.tasks.click.cooccurrence import histories
from sdsp.tasks.click.histories import holding, sources_of
from sdsp.tasks.click.samples import rows_to_swap, training_sample, typical_rows
from sdsp.tasks.click.validation import Validator, check_of, judged_scores, scored, swaps_of
from sdsp.training.results import Check, FoldOutcome, Scores, Swaps, ValidationScores
from sdsp.training.sampler import QuotaSampler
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


class ClickTraining(TrainingTask):
    network: Network
    sampler: QuotaSampler

    def __init__(
        self,
        config: TrialConfig,
        data: Dataset,
        seed: np.random.SeedSequence,
        device: torch.device,
    ) -> None:
        super().__init__(config, data, seed, device)
        self._without_history = data
        self.data = data = with_history(data, self.included)
        train, settings, included = data.splits["train"], config.training, self.included.tolist()
        self.sampler = QuotaSampler(train.rows.counts.tolist(), settings.batch_size, seed, included)
        self._counts = training_counts(data, self.included)
        self._borrows = data.summary.borrows & self.included
        self._held_out = {name: data.splits[name].only(included) for name in ("validation", "test")}
        self._validation = Validator(self._held_out["validation"], config, self._borrows)
        # Always for users' own data. The built-in sets have no need to pay for it.
        self._by_user = config.objective.needs_users or data.encoder.mapping is not None

        targets = graded_targets(train, settings.grading) if settings.grading else None
        # Held, since `_resident` knows them by their ids.
        self._arrays = [train.rows.ids, train.rows.numbers, train.labels, train.weights, targets]
        self._columns = [own if own is None else _resident(own, device) for own in self._arrays]

        self._dropout = IdDropout(settings.id_dropout, data, settings.seed)

        self.network = self._new_network()
        offsets, fair = self._start_at_base_rates(), self._loss_shares()
        self._of_batch = [self._spread(own) for own in (offsets, fair * self._head_start(), fair)]

    def _new_network(self) -> Network:
        encoder, train = self.data.encoder, self.data.splits["train"].rows
        network = Network(self.config, shape_of(encoder)).to(self.device)
        network.mask.select(self.config.method.first_mask(encoder.domains), self.device)
        if (cross := network.cross) and cross.rank:
            pairs = train.ids[:, cross.columns][np.repeat(self.included, train.counts)]
            cross.history.copy_(histories(pairs, cross.sizes, cross.rank))
        return network

    def _start_at_base_rates(self) -> np.ndarray:
        """Sets the blend, and returns what the loss must add to each domain's own output."""
        sample = training_sample(self.data, self.included)
        parts = sample.by_domain(logits_for(self.network, sample.rows))
        outputs = np.array([own.mean() if len(own) else 0 for own in parts], float)
        blend = self.network.blend = first_blend(self.data, self._counts, self._borrows, outputs)
        # A borrower trains its own output too, from its base rate like the others.
        return np.asarray((blend.shifts + blend.factors @ outputs)[:-1] - outputs)

    def batches(self, steps: int) -> Iterator[Sequence[Tensor]]:
        batch_size, (offsets, early, later) = sum(self.sampler.quotas), self._of_batch
        at_once = max(1, _ROWS_DRAWN_AT_ONCE // batch_size)
        for done in range(0, steps, at_once):
            first, drawn = self.sampler.steps, self.sampler.take(min(at_once, steps - done))
            rows = as_tensor(drawn.ravel(), self.device)
            taken = [own if own is None else own.index_select(0, rows) for own in self._columns]
            assert taken[0] is not None
            self._dropout.hide(taken[0], first * batch_size)
            *columns, weights, targets = (
                () if own is None else own.split(batch_size) for own in taken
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
        return as_tensor(by_domain.repeat(self.sampler.quotas).astype(np.float32), self.device)

    def _loss_shares(self) -> np.ndarray:
        """A domain is in every batch, however small. Its few rows must not count more for that."""
        rows = self.data.splits["train"].rows.counts * (self._counts.rows > 0)
        quotas = np.array(self.sampler.quotas)
        fair = rows / rows.sum() * quotas.sum() / quotas.clip(min=1)
        return np.asarray(fair * rows.sum() / self._counts.mass.sum())

    def loss(self, batch: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
        network = self.network
        ids, numbers, labels, offsets, weights, *graded = batch
        logits, hidden = network(ids, numbers, self.sampler.quotas)
        if not graded:
            return cross_entropy(logits + offsets, labels, weights), hidden
        # It trains the calibration alone, and adds nothing to the loss that is reported.
        calibrating = cross_entropy(network.calibration(logits.detach()) + offsets, labels, weights)
        loss = cross_entropy(logits + offsets, graded[0], weights)
        return loss + (calibrating - calibrating.detach()), hidden

    def evaluate(self, split: str, weights: Sequence[Weights] = ()) -> tuple[Scores, np.ndarray]:
        held_out = self._held_out[split]
        rows = scored(held_out, logits := self._logits(self._rows_for(split, weights), weights))
        rows = rows if self._by_user else rows._replace(users=None)
        return Scores.of(self.config.task.metrics.values(), rows, held_out.rows.counts), logits

    def _rows_for(self, split: str, weights: Sequence[Weights]) -> EncodedRows:
        """Weights from a training on other domains need their rows with that one's history."""
        rows = self._held_out[split].rows
        others = {
            domain: sources
            for domain, sources in enumerate(map(sources_of, weights))
            if self.included[domain] and sources is not None and (sources != self.included).any()
        }
        if others:
            rows = EncodedRows(rows.ids.copy(), rows.numbers.copy(), rows.counts)
        for domain, sources in sorted(others.items(), key=lambda own: own[1].tolist()):
            theirs = with_history(self._without_history, sources).splits[split]
            for part in ("ids", "numbers"):
                ours = self._held_out[split].by_domain(getattr(rows, part))[domain]
                ours[:] = theirs.by_domain(getattr(theirs.rows, part))[domain]
        return rows

    def _logits(self, rows: EncodedRows, weights: Sequence[Weights]) -> np.ndarray:
        logits = logits_for(self.network, rows, weights)
        if not np.isfinite(logits).all():
            raise DivergedError("Training diverged: scores are not finite.")
        return logits

    def validation_scores(self, scores: Scores, outputs: np.ndarray) -> ValidationScores:
        return self._validation.validation_scores(scores, outputs)

    def objective(self, scores: Scores) -> float:
        return self._validation.objective(scores)

    def domain_objectives(self, scores: Scores) -> list[float | None]:
        return self._validation.domain_objectives(scores)

    def progress(self, scores: Scores, outputs: np.ndarray) -> float:
        return self._validation.progress(scores, outputs)

    def calibrated(self, weights: Sequence[Weights]) -> list[Weights]:
        validation = self._held_out["validation"]
        samples = typical_rows(self.data, self.included)
        logits = self._logits(samples.rows, [*weights, weights[self.largest]])  # the fallback's
        each = zip(samples.by_domain(logits), validation.rows.counts, strict=False)
        held_out = np.concatenate([own[:count] for own, count in each])
        fitted = fit_calibration(validation, held_out, samples, logits, self._counts, self._borrows)
        blend = self.network.blend.rescaled(*fitted)
        distinct = {id(own): own | blend.tensors() for own in weights}
        return holding([distinct[id(own)] for own in weights], self.data.encoder.histories)

    def check(self, test_outputs: np.ndarray) -> Check:
        return check_of(self._held_out["test"], test_outputs)

    def fold_outcome(self, scores: Scores, outputs: np.ndarray) -> FoldOutcome:
        task, summary = self.config.task, self.data.summary
        judged = {
            name: judged_scores(self._held_out["test"], scores, outputs, task.metrics[name])
            for name in dict.fromkeys([task.main_metric, self.config.objective.in_one_domain])
        }
        return FoldOutcome(summary.rows, summary.positives, judged)

    def swaps(self, split: str, weights: Weights) -> Swaps:
        sample = rows_to_swap(self.data.splits[split])
        as_own = np.where(self.included, len(sample.labels), 0)
        rows = EncodedRows(sample.rows.ids, sample.rows.numbers, as_own)
        return swaps_of(sample, self._logits(rows, [weights] * len(as_own)))
