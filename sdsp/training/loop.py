"""The training loop. A trial on Ray and `sdsp train` both run exactly this."""

import math
import time
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.data.folds import Fold, fold_of
from sdsp.errors import DivergedError, PluginError
from sdsp.models.trainable import Weights
from sdsp.operators.compiling import compiled
from sdsp.protocols.method import Round
from sdsp.training.approximations import Approximations, approximations_on_a_cpu
from sdsp.training.averaging import Average
from sdsp.training.checkpoint import pack, unpack
from sdsp.training.early_stopping import EarlyStopping, Point
from sdsp.training.optimizer import Adam
from sdsp.training.paired_gain import gain_of
from sdsp.training.results import Matrix, Outcome, Scores, Validation, ValidationScores, as_matrix
from sdsp.training.runtime import random_state, restore_random_state
from sdsp.training.scaling import scaled_to
from sdsp.training.schedule import budget_of, validation_steps
from sdsp.training.selector import Selector

_AVERAGES_AN_EPOCH = 32, 8  # fewer with lazy rows, all of which must first be brought up to date


class TrainingUpdate(NamedTuple):
    """One validation. The last one also has the outcome and the files a plan may keep."""

    validation: Validation
    outcome: Outcome | None = None
    model: dict[str, bytes] | None = None
    test_logits: np.ndarray | None = None  # or ranks; of the domains trained on, in their order
    checkpoint: bytes | None = None  # from which the training can go on after this validation


class Training:
    checkpoint_seconds = math.inf

    def __init__(
        self,
        config: TrialConfig,
        data: Dataset,
        device: torch.device,
        stacked: bool = False,
    ) -> None:
        self.whole_data = data
        data = fold_of(data, Fold(*config.fold)) if config.fold else data
        self.config, self.data, method = config, data, config.method
        counts = data.splits["train"].rows.counts
        trained = np.isin(data.encoder.domains, config.trained(data.encoder.domains))
        config = scaled_to(config, share := float(counts[trained].sum() / counts.sum()))
        settings = config.training
        batch_seed, selection_seed = np.random.SeedSequence(settings.seed).spawn(2)

        # Drawn on the CPU and before the prototypes: one seed starts every method and every
        # device from the same network.
        torch.manual_seed(settings.seed)
        self.task = config.task.training_class(config, data, batch_seed, device)
        self.network, self._included = self.task.network, self.task.included

        steps_per_epoch, self._rule = self.task.sampler.steps_per_epoch, settings.checkpoint
        self._budget = budget_of(self.config, int(counts.sum()), share, steps_per_epoch)

        self._random = np.random.default_rng(selection_seed)
        # Selection is among the domains trained on. The experts of any other stay open to all.
        self._trained = np.flatnonzero(self._included).tolist()
        self._quotas = [self.task.sampler.quotas[d] for d in self._trained]
        signed = self.network.signed_mix
        self.selector = method.selector(self._quotas, signed, self._random) or Selector()
        self.selector.to(device)
        self._network_parameters = len(list(self.network.parameters()))
        parameters = [*self.network.table_first(), *self.selector.parameters()]
        self.optimizer = Adam(
            parameters,
            settings.learning_rate,
            settings.l2,
            settings.embedding_l2,
            self.task.largest_gradient,
        )
        features, self._approximations, self._lazy = self.network.features, Approximations(), None
        if device.type == "cpu" and not stacked:
            self._approximations = approximations_on_a_cpu(config, data)
        if self._approximations.bfloat16:
            self.network.training_dtype = torch.bfloat16
        if self._approximations.lazy_rows:
            from sdsp.training.lazy_adam import LazyAdam  # which loads Numba

            self._lazy = LazyAdam(features, self.optimizer)
        self._average = None
        if settings.averaging:
            self._average = Average(self.network, settings.averaging, self.network.unaveraged)
        self._averaged_every = -(-steps_per_epoch // _AVERAGES_AN_EPOCH[bool(self._lazy)])
        self._stopping = EarlyStopping(settings.checkpoint, self._budget.patience)
        self.served: list[Weights] = []  # for each domain, once it has finished
        self._steps = self._selections = 0
        self._schedule = validation_steps(
            self._budget, steps_per_epoch, settings.validation_interval, method.rounds
        )
        self._next, self._saved = next(self._schedule), time.monotonic()

    def _checkpoint(self) -> bytes:
        return pack(
            {
                "steps": self._steps,
                "selections": self._selections,
                "network": self.network.snapshot(),
                "selector": self.selector.state_dict(),
                "optimizer": self.optimizer.state(),
                "average": self._average.weights if self._average else [],
                "best": self._stopping.state(),
                "selection_random": self._random.bit_generator.state,
                "torch_random": random_state(self.network.device),
            }
        )

    def restore(self, checkpoint: bytes) -> None:
        state = unpack(checkpoint, self.network.device)
        self._steps, self._selections = state["steps"], state["selections"]
        self.task.sampler.skip(self._steps)
        while self._next.step <= self._steps:
            self._next = next(self._schedule)
        self.network.restore(state["network"])
        self.selector.load_state_dict(state["selector"])
        self.optimizer.restore(state["optimizer"])
        if self._average:
            self._average.restore(state["average"], self._steps)
        self._stopping.restore(state["best"])
        self._random.bit_generator.state = state["selection_random"]
        restore_random_state(state["torch_random"], self.network.device)

    @property
    def steps_to_validation(self) -> int:
        return self._next.step - self._steps

    @property
    def steps_in_a_row(self) -> int:
        """Until the next validation, or until the average next takes the weights in."""
        left = self.steps_to_validation
        return (left - 1) % self._averaged_every + 1 if self._average else left

    def run(self) -> Generator[TrainingUpdate]:
        while True:
            self.begin()
            while steps := self.steps_to_validation and self.steps_in_a_row:
                self.count(steps, self.train_steps(steps))
            yield (report := self.validate())
            if report.outcome:
                return

    def train_steps(self, steps: int) -> Tensor:
        """Returns the sum of the task's losses: reading each would make a GPU wait."""
        self.network.train()
        total = torch.zeros((), device=self.network.device)
        with (
            compiled(self._approximations.compiled),
            self._lazy.training() if self._lazy else nullcontext(),
        ):
            for done, batch in enumerate(self.task.batches(steps), start=1):
                left = self.steps_to_validation - done
                loss, hidden = self.task.loss(batch)
                total += loss.detach()
                if self.selector.observes(left, self._approximations.fewer_prototype_steps):
                    points, own_loss = self.selector.summarise(hidden)
                    self.selector.remember(points)
                    if own_loss is not None:
                        loss = loss + self.selector.loss_weight * own_loss
                    self.optimizer.descend(loss)
                else:
                    self.optimizer.descend(loss, self._network_parameters)
        return total

    def begin(self) -> None:
        """The steps up to the next validation start now."""
        self._began, self._begun_at, self._loss = time.perf_counter(), self._steps, 0.0

    def count(self, steps: int, loss: Tensor) -> None:
        self._steps += steps
        self._loss += loss.item()
        if self._average and not self.steps_to_validation % self._averaged_every:
            self._average.take_in(self._steps)

    def validate(self) -> TrainingUpdate:
        """Also selects if that is due, and finishes if the training is over."""
        sums = torch.stack([parameter.detach().sum() for parameter in self.optimizer.parameters])
        if not (math.isfinite(self._loss) and sums.isfinite().all()):
            raise DivergedError("Training diverged: the loss or the weights are not finite.")
        due, mask = self._next, self.network.mask
        with self._average.in_place() if self._average else nullcontext():
            scores, outputs = self.evaluate("validation")
            objective, rewards = self.task.objective(scores), self.task.domain_objectives(scores)
            self._track_best(self.task.progress(scores, outputs), rewards, due.epoch)
        validation = Validation(
            epoch=due.epoch,
            objective=objective,
            train_loss=self._loss / (self._steps - self._begun_at),
            scores=scores,
            selected=(mask.selected & np.outer(self._included, self._included)).tolist(),
            selections=self._selections,
            distances=self._distances(),
            epsilon=self.selector.epsilon,
            seconds=time.perf_counter() - self._began,
            time=time.time(),
        )
        if due.epoch == self._budget.epochs or self._stopping.out_of_patience(due.epoch):
            return self.finish(validation)
        if due.selects:
            self._select(rewards)
        self._next = next(self._schedule)
        if time.monotonic() - self._saved < self.checkpoint_seconds:
            return TrainingUpdate(validation)
        report, self._saved = (
            TrainingUpdate(validation, checkpoint=self._checkpoint()),
            time.monotonic(),
        )
        return report

    def evaluate(self, split: str, weights: Sequence[Weights] = ()) -> tuple[Scores, np.ndarray]:
        with compiled(self._approximations.compiled):
            return self.task.evaluate(split, weights)

    def _select(self, rewards: list[float | None]) -> None:
        selected, among = self.network.mask.selected.copy(), np.ix_(self._trained, self._trained)
        known = Round(
            selected[among], [rewards[d] for d in self._trained], self._quotas, self._random
        )
        chosen = self.selector.choose(known.selected, known.rewards)
        chosen = self.config.method.choose(known) if chosen is None else chosen
        if np.shape(chosen) != known.selected.shape:
            raise PluginError("A method's `choose` must return an array of [domains, domains].")
        selected[among] = np.asarray(chosen, bool) | np.eye(len(chosen), dtype=bool)
        self.network.mask.select(selected, self.network.device)
        self._selections += 1

    def _distances(self) -> Matrix | None:
        if (measured := self.selector.distances()) is None:
            return None
        every = np.full((len(self._included),) * 2, np.nan)
        every[np.ix_(self._trained, self._trained)] = measured
        return as_matrix(every)

    def _track_best(self, overall: float, by_domain: list[float | None], epoch: float) -> None:
        # A domain that is left out follows one that is not, and so never keeps training going.
        leader = by_domain[self.task.largest]
        values = [v if own else leader for v, own in zip(by_domain, self._included, strict=True)]
        self._stopping.update(overall, values, epoch, self.network.snapshot)

    @property
    def validations(self) -> int:
        return self._stopping.seen

    def validation_scores(self, points: Sequence[Point] = ()) -> ValidationScores:
        """This leaves other weights in the network, so it comes after the last step."""
        weights = [point.weights for point in points or self._stopping.points]
        return self.task.validation_scores(*self.evaluate("validation", weights))

    def _kept_points(self) -> list[Point]:
        """Under `auto`, a domain keeps a point of its own only if that is surely better."""
        points, shared = self._stopping.points, self._stopping.shared
        later = [d for d in self._trained if points[d].position != shared.position]
        if self._rule != "auto":
            return points
        kept = [shared] * len(points)
        if later:
            own, together = [self.validation_scores()], [self.validation_scores(kept)]
            for domain in later:
                if gain_of([domain], own, together).is_sure(tries=len(self._trained)):
                    kept[domain] = points[domain]
        return kept

    def finish(self, last: Validation, weights: Sequence[Weights] = ()) -> TrainingUpdate:
        """With each domain's best weights, unless it is given others to serve."""
        points = self._kept_points()
        with compiled(self._approximations.compiled):
            best = [point.weights for point in points]
            self.served = list(weights) or self.task.calibrated(best)
        validation, logits = self.evaluate("validation", self.served)
        test, test_logits = self.evaluate("test", self.served)
        separately, on_a_fold = self._rule == "per_domain", bool(self.config.fold)
        swaps = None
        if (separately or on_a_fold) and len(self._trained) == 1:
            split = "test" if on_a_fold else "validation"
            with compiled(self._approximations.compiled):
                swaps = self.task.swaps(split, self.served[self.task.largest])
        outcome = Outcome(
            objective=self.task.objective(validation),
            validation=validation,
            test=test,
            best_points=[point.position for point in points],
            unreliable=[self._trained[index] for index in self.selector.unreliable],
            parameters=sum(parameter.numel() for parameter in self.optimizer.parameters),
            out_of_epochs=not self._stopping.out_of_patience(last.epoch),
            influences=self.task.validation_scores(validation, logits).influences
            if separately and not on_a_fold
            else None,
            check=self.task.check(test_logits),
            fold=self.task.fold_outcome(test, test_logits) if on_a_fold else None,
            swaps=swaps,
        )
        if on_a_fold:  # its model is never served
            return TrainingUpdate(last, outcome)
        return TrainingUpdate(last, outcome, self.task.model_files(self.served), test_logits)
