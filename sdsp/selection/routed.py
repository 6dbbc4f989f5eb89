"""The methods `shield` and `routed`: a shared model, and others for the domains that it harms."""

import time
from collections import deque
from collections.abc import Generator
from dataclasses import replace

from sdsp.config import SelectionConfig
from sdsp.models.trainable import Weights
from sdsp.selection.branches import Branches
from sdsp.selection.routes import (
    WORTH_TRAINING,
    Routes,
    Subset,
    groups_of,
    likely_routes,
    sure_routes,
)
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.results import ValidationScores
from sdsp.training.subsets import Trainings


def run_routed(shared: Training, trainings: Trainings) -> Generator[TrainingUpdate]:
    """The shared model goes first, so a trial that a search prunes pays for nothing more."""
    for last in shared.run():
        yield last if not last.outcome else TrainingUpdate(last.validation)
    assert last.outcome
    began, groups = time.perf_counter(), _Groups(shared, trainings)
    routes = groups.routes(shared.selection)
    selected = [
        [j in routes[d] for j in range(len(row))] if d in routes else row
        for d, row in enumerate(last.validation.selected)
    ]
    weights = [
        groups.weights[routes[d]][d] if d in routes else own for d, own in enumerate(shared.served)
    ]
    report = shared.finish(last.validation, weights)
    assert report.outcome
    # One more point on the curve, as many epochs on as all the other trainings took.
    point = replace(
        last.validation,
        epoch=round(last.validation.epoch + max(groups.epochs, 0.01), 2),
        time=time.time(),
        seconds=time.perf_counter() - began,
        objective=report.outcome.objective,
        scores=report.outcome.validation,
        selected=selected,
        selections=1,
    )
    points = [
        shared.validations if d in routes else at for d, at in enumerate(last.outcome.best_points)
    ]
    parameters = last.outcome.parameters * len({routes.get(d) for d in trainings.everyone})
    outcome = replace(report.outcome, best_points=points, parameters=parameters)
    yield report._replace(validation=point, outcome=outcome)


class _Groups:
    def __init__(self, shared: Training, trainings: Trainings) -> None:
        self._shared, self._trainings, self.epochs = shared, trainings, 0.0
        self.weights: dict[Subset, list[Weights]] = {}

    def routes(self, config: SelectionConfig) -> Routes:
        """Every group in them has been trained."""
        if config.routes is None:
            return self._shield(config.max_models)
        number = self._trainings.data.encoder.domains.index
        routes = {number(own): frozenset(map(number, s)) for own, s in config.routes.items()}
        for subset in groups_of(routes):
            self._train(subset)
        return routes

    def _shield(self, most: int) -> Routes:
        everyone = self._trainings.everyone
        if most == 1 or len(everyone) == 1:
            return {}
        branches = Branches(self._trainings)
        suggested = likely_routes(branches.candidates(), everyone, most, WORTH_TRAINING)
        self.epochs += branches.epochs
        standings = {subset: [self._train(subset)] for subset in groups_of(suggested)}
        standings[everyone] = [self._shared.standing()]
        return sure_routes(standings, everyone, most, also_tried=branches.standings)

    def _train(self, subset: Subset) -> ValidationScores:
        training = self._trainings.on(subset)
        (last,) = deque(training.run(), maxlen=1)
        self.epochs += last.validation.epoch * self._trainings.share(subset)
        self.weights[subset] = training.served
        return training.standing()
