"""The training loop. A trial on Ray and `sdsp train` both run exactly this."""

import math
import time
from collections.abc import Generator
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
import torch

from sdsp.config import SelectionConfig, Settings, TrainingConfig, section
from sdsp.data.dataset import Dataset
from sdsp.data.sampler import steps_for
from sdsp.errors import DivergedError
from sdsp.models.network import Network
from sdsp.plugins import without_hashes
from sdsp.selection.selector import first_mask, make_selector
from sdsp.training.best import BestPoints
from sdsp.training.checkpoint import pack, unpack
from sdsp.training.optimizer import Adam
from sdsp.training.results import Matrix, Outcome, Validation
from sdsp.training.runtime import random_state, restore_random_state, torch_runtime
from sdsp.training.saved import model_files
from sdsp.training.schedule import pauses, stretched
from sdsp.training.scoring import shape_of
from sdsp.training.task import ClickTask


class Report(NamedTuple):
    """One validation. The last report also has the outcome and the files a plan may keep."""

    validation: Validation
    outcome: Outcome | None = None
    model: dict[str, bytes] | None = None
    test_logits: np.ndarray | None = None  # of the domains trained on, in the data's order
    checkpoint: bytes | None = None  # from which the training can go on after this validation


def run_training(
    settings: Settings,
    data: Dataset,
    device: str = "cpu",
    threads: int = 1,
    checkpoint_seconds: float = math.inf,
    checkpoint: bytes | None = None,
) -> Generator[Report]:
    """Train one model, or go on from a report's `checkpoint`. Close the generator to abandon it."""
    with torch_runtime(threads, torch.device(device)):
        training = Training(settings, data, torch.device(device))
        if checkpoint:
            training.restore(checkpoint)
        saved = time.monotonic()
        for report in training.run():
            if not report.outcome and time.monotonic() - saved >= checkpoint_seconds:
                report, saved = report._replace(checkpoint=training.checkpoint()), time.monotonic()
            yield report


class Training:
    def __init__(self, settings: Settings, data: Dataset, device: torch.device) -> None:
        self._settings, self._encoder = settings, data.encoder
        config, domains = TrainingConfig(**section(settings, "training")), data.encoder.domains
        self._selection = SelectionConfig(**section(without_hashes(settings), "selection"))
        batch_seed, selection_seed = np.random.SeedSequence(config.seed).spawn(2)
        self._included = [domain in (config.domains or domains) for domain in domains]
        self.task = ClickTask(
            data, self._included, config.batch_size, batch_seed, device, config.objective
        )
        # A subset has shorter epochs, and must not be stopped sooner for that.
        all_steps = steps_for(len(data.splits["train"].labels), config.batch_size)
        self._stretch = all_steps / self.task.sampler.steps_per_epoch
        self._config = stretched(config, self._stretch)
        # Drawn on the CPU and before the prototypes: one seed starts every method and every
        # device from the same network.
        torch.manual_seed(self._config.seed)
        self.network = Network(settings, shape_of(data.encoder)).to(device)
        self.network.mask.select(first_mask(self._selection, domains), device)
        self._random = np.random.default_rng(selection_seed)
        # Selection is among the domains trained on. The experts of any other stay open to all.
        self._trained = np.flatnonzero(self._included).tolist()
        quotas = [self.task.sampler.quotas[d] for d in self._trained]
        signed = self.network.backbone.signed_mix
        self.selector = make_selector(self._selection, quotas, signed, self._random)
        self.selector.to(device)
        self._parameters = [*self.network.parameters(), *self.selector.parameters()]
        self._optimizer = Adam(self._parameters, self._config.learning_rate, self._config.l2)
        self._best = BestPoints(self._config.patience)
        self._steps = self._selections = 0

    def checkpoint(self) -> bytes:
        """Valid while `run` waits at a report."""
        return pack(
            {
                "steps": self._steps,
                "selections": self._selections,
                "network": self.network.snapshot(),
                "selector": self.selector.state_dict(),
                "optimizer": self._optimizer.state(),
                "best": self._best.state(),
                "selection_random": self._random.bit_generator.state,
                "torch_random": random_state(self.network.device),
            }
        )

    def restore(self, checkpoint: bytes) -> None:
        state = unpack(checkpoint, self.network.device)
        self._steps, self._selections = state["steps"], state["selections"]
        self.task.sampler.skip(self._steps)
        self.network.restore(state["network"])
        self.selector.load_state_dict(state["selector"])
        self._optimizer.restore(state["optimizer"])
        self._best.restore(state["best"])
        self._random.bit_generator.state = state["selection_random"]
        restore_random_state(state["torch_random"], self.network.device)

    def run(self) -> Generator[Report]:
        mask, steps_per_epoch = self.network.mask, self.task.sampler.steps_per_epoch
        selection = self._selection if self.selector.selects else None
        every = pauses(self._config, selection, steps_per_epoch, int(self._stretch))
        for pause in dropwhile(lambda pause: pause.step <= self._steps, every):
            start = time.perf_counter()
            train_loss = self.train_steps(pause.step - self._steps)
            self._steps = pause.step
            scores, _ = self.task.evaluate(self.network, "validation")
            objective, rewards = self.task.objective(scores), self.task.domain_objectives(scores)
            self._track_best(objective, rewards, pause.epoch)
            validation = Validation(
                epoch=pause.epoch,
                objective=objective,
                train_loss=train_loss,
                scores=scores,
                selected=(mask.selected & np.outer(self._included, self._included)).tolist(),
                selections=self._selections,
                distances=self._distances(),
                epsilon=self.selector.epsilon,
                seconds=time.perf_counter() - start,
                time=time.time(),
            )
            if pause.epoch == self._config.max_epochs or self._best.out_of_patience(pause.epoch):
                yield self._finish(validation)
                return
            if pause.selects:
                self._select(rewards)
            yield Report(validation)

    def train_steps(self, steps: int) -> float:
        """Returns the task's mean loss."""
        self.network.train()
        # Summed on the device: reading each loss would make a GPU wait at every step.
        total = torch.zeros((), device=self.network.device)
        for batch in self.task.batches(steps):
            loss, hidden = self.task.loss(self.network, batch)
            total += loss.detach()
            selection_loss = self.selector.observe(hidden)
            self._optimizer.descend(loss if selection_loss is None else loss + selection_loss)
        finite = torch.stack([total, *(p.detach().sum() for p in self._parameters)]).isfinite()
        if not finite.all():
            raise DivergedError("Training diverged: the loss or the weights are not finite.")
        return total.item() / steps

    def _select(self, rewards: list[float | None]) -> None:
        selected, among = self.network.mask.selected.copy(), np.ix_(self._trained, self._trained)
        selected[among] = self.selector.choose(selected[among], [rewards[d] for d in self._trained])
        self.network.mask.select(selected, self.network.device)
        self._selections += 1

    def _distances(self) -> Matrix | None:
        if (measured := self.selector.distances()) is None:
            return None
        every = np.full((len(self._included),) * 2, np.nan)
        every[np.ix_(self._trained, self._trained)] = measured
        return [
            [value if math.isfinite(value) else None for value in row] for row in every.tolist()
        ]

    def _track_best(self, overall: float, by_domain: list[float | None], epoch: float) -> None:
        separately = self._config.checkpoint == "per_domain"
        values = [own if separately and own is not None else overall for own in by_domain]
        # A domain that is left out follows one that is not, and so never keeps training going.
        leader = values[self._included.index(True)]
        values = [
            v if trained else leader for v, trained in zip(values, self._included, strict=True)
        ]
        self._best.update(values, epoch, self.network.snapshot)

    def _finish(self, last: Validation) -> Report:
        weights = [point.weights for point in self._best.points]
        validation, _ = self.task.evaluate(self.network, "validation", weights)
        test, test_logits = self.task.evaluate(self.network, "test", weights)
        outcome = Outcome(
            objective=self.task.objective(validation),
            validation=validation,
            test=test,
            best_points=[point.position for point in self._best.points],
            unreliable=[self._trained[index] for index in self.selector.unreliable],
            parameters=sum(parameter.numel() for parameter in self._parameters),
            out_of_epochs=not self._best.out_of_patience(last.epoch),
        )
        files = model_files(self._settings, self._encoder, weights)
        return Report(last, outcome, files, test_logits)
