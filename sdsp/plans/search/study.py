"""Spaces and recorded trials in Optuna's terms."""

import json
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import TPESampler
from optuna.search_space import IntersectionSearchSpace
from optuna.trial import FrozenTrial, TrialState

from sdsp.config import Settings
from sdsp.ledger.records import Trial
from sdsp.spec.space import Choices, Dimension, Space

_STATES = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
}


class GuidedSampler(TPESampler):
    """TPE for a single draw, which need not go through every trial for the keys they share."""

    def __init__(self, shared: IntersectionSearchSpace, random_trials: int, seed: int) -> None:
        super().__init__(n_startup_trials=random_trials, seed=seed)
        self._shared = shared

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {key: d for key, d in self._shared.calculate(study).items() if not d.single()}


def distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choices) and (ordered := _in_order(dimension)):
        return IntDistribution(0, len(ordered) - 1)
    if isinstance(dimension, Choices):
        return CategoricalDistribution(_as_text(dimension))
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choices) and (ordered := _in_order(dimension)):
        return ordered[trial.suggest_int(name, 0, len(ordered) - 1)]
    if isinstance(dimension, Choices):
        return json.loads(trial.suggest_categorical(name, _as_text(dimension)))
    if isinstance(dimension.low, int):
        return trial.suggest_int(name, dimension.low, int(dimension.high), log=dimension.log)
    drawn = trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
    return dimension.rounded(drawn)


def _in_order(dimension: Choices) -> list[Any]:
    """Numbers go by rank, so that a good batch size also speaks for its neighbours."""
    numeric = all(type(choice) in (int, float) for choice in dimension.choices)
    return sorted(dimension.choices) if numeric else []


def _as_text(dimension: Choices) -> list[str]:
    """Optuna takes only scalars, and a choice can be a list."""
    return [json.dumps(choice) for choice in dimension.choices]


def optuna_params(params: Settings, space: Space) -> Settings:
    def encoded(value: Any, dimension: Dimension) -> Any:
        if not isinstance(dimension, Choices):
            return value
        return ordered.index(value) if (ordered := _in_order(dimension)) else json.dumps(value)

    return {name: encoded(value, space[name]) for name, value in params.items()}


def as_optuna_trial(trial: Trial, space: Space) -> FrozenTrial:
    """With its best point for a curve: TPE would rank pruned trials by how long they lasted."""
    state = _STATES.get(trial.record.state, TrialState.FAIL)
    return optuna.trial.create_trial(
        state=state,
        value=None if state == TrialState.RUNNING else trial.objective,
        params=optuna_params(trial.proposal.params, space),
        distributions={name: distribution(space[name]) for name in trial.proposal.params},
        intermediate_values={} if trial.objective is None else {0: trial.objective},
    )


def new_study() -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(direction="maximize")
    finally:
        optuna.logging.set_verbosity(verbosity)
