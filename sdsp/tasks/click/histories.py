"""A model's history is saved with its weights, since each set of them may have its own sources."""

from collections.abc import Sequence

import numpy as np
import torch

from sdsp.history.history import History
from sdsp.history.settings import HistorySettings
from sdsp.models.network import HISTORY
from sdsp.models.trainable import Weights


def holding(weights: Sequence[Weights], histories: Sequence[History]) -> list[Weights]:
    """Each domain's weights with its history. Domains that shared a set still do."""
    distinct = {id(own): (own, history) for own, history in zip(weights, histories, strict=False)}
    joined = {
        key: own | {HISTORY + name: _tensor(array) for name, array in history.arrays().items()}
        for key, (own, history) in distinct.items()
    }
    return [joined[id(own)] for own in weights] if histories else list(weights)


def sources_of(weights: Weights) -> np.ndarray | None:
    """The domains whose rows were its events. None while it is still training."""
    sources = weights.get(f"{HISTORY}fit.sources")
    return None if sources is None else sources.numpy()


def histories_in(weights: Sequence[Weights], settings: HistorySettings) -> list[History]:
    """For each set. Those with the same sources share one."""
    by_sources = {str(sources_of(own)): own for own in weights}
    found = {key: History.from_arrays(settings, _arrays(own)) for key, own in by_sources.items()}
    return [found[str(sources_of(own))] for own in weights]


def _arrays(weights: Weights) -> dict[str, np.ndarray]:
    return {k.removeprefix(HISTORY): v.numpy() for k, v in weights.items() if k.startswith(HISTORY)}


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.require(array, None, ["C", "W"]))
