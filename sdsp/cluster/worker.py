"""The Ray Tune actor that trains one trial after another."""

import socket
from collections.abc import Generator
from typing import Any

import ray
import torch
from ray import tune

from sdsp.config import ResourcesConfig
from sdsp.data.dataset import Dataset
from sdsp.trials.execution import Assignment, Failure, Messages, run_trials
from sdsp.trials.gpus import fault_of


class TrialWorker(tune.Trainable):
    """Reports None until it is given trials to `begin`."""

    def setup(
        self, config: dict[str, Any], data: Dataset, resources: ResourcesConfig, needs_gpu: bool
    ) -> None:
        self._data, self._resources = data, resources
        # An actor that was given no GPU still sees them all. One that was sees only its own.
        self._device = "cuda:0" if ray.get_gpu_ids() else "cpu"
        self._remark = None
        fault = None if self._device == "cpu" else fault_of(self._device)
        if fault and not needs_gpu:
            self._device = "cpu"
            self._remark = f"On {socket.gethostname()}, the CPU trains in place of a GPU: {fault}."
        if self._device != "cpu" and resources.gpus and not fault:
            # Ray only counts shares. This makes a greedy trial fail, and not its neighbours.
            torch.cuda.set_per_process_memory_fraction(float(resources.gpus))
        self._messages: Generator[Messages] | None = None
        self._trials: dict[int, Assignment] = {}
        self._spoiled = False

    def begin(self, trials: list[Assignment]) -> None:
        self._trials = {trial.number: trial for trial in trials}
        self._messages = run_trials(self._trials, self._data, self._device, self._resources)

    def drop(self, number: int) -> None:
        """One trial of a stack has ended, and the others go on."""
        del self._trials[number]

    def step(self) -> dict[str, Any]:
        if self._spoiled:
            raise RuntimeError("After an error on a GPU, only a new process can use it again.")
        messages = next(self._messages) if self._messages else None
        if any(isinstance(own, Failure) and not own.diverged for _, own in messages or ()):
            self._spoiled = self._device != "cpu"
        return {"messages": messages, "remark": self._remark}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self._messages:
            self._messages.close()
        self._messages = None
        return True
