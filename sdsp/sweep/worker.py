"""The Ray Tune actor that trains one trial after another."""

from typing import Any

import ray
from ray import tune

from sdsp.data.dataset import Dataset
from sdsp.sweep.execution import run_trial


class TrialWorker(tune.Trainable):
    def setup(self, config: dict[str, Any], data: Dataset, threads: int) -> None:
        self._data, self._threads = data, threads
        # An actor that was given no GPU still sees them all. One that was sees only its own.
        self._device = "cuda:0" if ray.get_gpu_ids() else "cpu"
        self._begin(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._messages.close()
        self._begin(new_config)
        return True

    def step(self) -> dict[str, Any]:
        return {"message": next(self._messages)}

    def _begin(self, config: dict[str, Any]) -> None:
        self._messages = run_trial(config["trial"], self._data, self._device, self._threads)
