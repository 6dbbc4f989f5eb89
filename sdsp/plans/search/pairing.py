"""The winner's gain over any other outputs for the same rows, with its interval over users."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Split
from sdsp.ledger.comparison import Standing, Standings
from sdsp.protocols.metric import ScoredRows
from sdsp.stats.intervals import GROUPS, half_width_over_users
from sdsp.training.results import Scores

Outputs = Mapping[str, np.ndarray]  # by held-out split


class _Measured(NamedTuple):
    score: float | None
    influence: np.ndarray
    groups: int


class Pairing:
    def __init__(self, config: TrialConfig, splits: Mapping[str, Split], winner: Outputs) -> None:
        self._task, self._splits = config.task, splits
        overall = [name for _, name in config.task.overall_rows]
        self._metrics = list(dict.fromkeys([config.objective.headline, *overall]))
        self._winner = {split: list(self._measure(split, own)) for split, own in winner.items()}

    @property
    def winner(self) -> dict[str, Standings]:
        return {
            split: self._standings([Standing(own.score) for own in measured])
            for split, measured in self._winner.items()
        }

    def against(self, outputs: Outputs) -> dict[str, Standings]:
        return {
            split: self._standings(list(map(_paired, ours, self._measure(split, outputs[split]))))
            for split, ours in self._winner.items()
        }

    def _measure(self, split: str, outputs: np.ndarray) -> Iterator[_Measured]:
        """Each overall metric, and then each domain."""
        task, own = self._task, self._splits[split]
        if outputs.shape != own.labels.shape or not np.isfinite(outputs).all():
            raise ValueError(f"it does not give each {split} row a finite score")
        rows = ScoredRows(own.labels, outputs, own.users, own.weights)
        domains, groups = rows.by_domain(own.rows.counts), rows.groups_with(task.labels, GROUPS)
        needed = {*self._metrics, *(task.metrics[name].in_one_domain for name in self._metrics)}
        scores = Scores.of([task.metrics[name] for name in needed], rows, own.rows.counts)
        for name in self._metrics:
            influence = task.metrics[name].overall_influence(rows, domains, GROUPS)
            yield _Measured(scores.overall[name], influence, groups)
        for score, part in zip(scores.by_domain[task.main_metric], domains, strict=True):
            influence = task.metrics[task.main_metric].influence(part, GROUPS)
            yield _Measured(score, influence, part.groups_with(task.labels, GROUPS))

    def _standings(self, each: list[Standing]) -> Standings:
        return Standings(dict(zip(self._metrics, each, strict=False)), each[len(self._metrics) :])


def _paired(winner: _Measured, rival: _Measured) -> Standing:
    if winner.score is None or rival.score is None:
        return Standing(rival.score)
    half_width = half_width_over_users(winner.influence - rival.influence, winner.groups)
    return Standing(rival.score, winner.score - rival.score, half_width)
