"""What the methods share that train a shared model, and others for the domains that it harms."""

import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace

from sdsp.models.trainable import Weights
from sdsp.protocols.method import Method
from sdsp.selection.routes import Routes, Subset
from sdsp.training.loop import Training, TrainingUpdate
from sdsp.training.results import Outcome, ValidationScores
from sdsp.training.subsets import SubsetTrainings


class Groups:
    """The trainings on subsets that follow the shared one."""

    def __init__(self, shared: Training) -> None:
        self.shared, self.epochs = shared, 0.0
        self.trainings = SubsetTrainings(shared.config, shared.whole_data, shared.network.device)
        self._weights: dict[Subset, list[Weights]] = {}

    def try_out(self, subset: Subset, keep: bool = False) -> tuple[ValidationScores, Outcome]:
        """Unless it keeps the weights, `weights` trains them again: all would not fit in memory."""
        training = self.trainings.on(subset)
        (last,) = deque(training.run(), maxlen=1)
        assert last.outcome
        self.epochs += last.validation.epoch * self.trainings.share(subset)
        if keep:
            self._weights[subset] = training.served
        return training.validation_scores(), last.outcome

    def weights(self, subset: Subset) -> list[Weights]:
        if subset not in self._weights:
            self.try_out(subset, keep=True)
        return self._weights[subset]


class RoutingMethod(Method):
    routes_domains = True
    trainings_at_once = 3  # the shared one, a subset's, and the weights of the groups

    @abstractmethod
    def route(self, groups: Groups) -> Routes:
        """It may try out any subsets."""

    def run(self, training: Training) -> Generator[TrainingUpdate]:
        return _run(training, self.route)


def _run(shared: Training, route: Callable[[Groups], Routes]) -> Generator[TrainingUpdate]:
    """The shared model goes first, so a trial that a search prunes pays for nothing more."""
    for last in shared.run():
        yield last if not last.outcome else TrainingUpdate(last.validation)
    assert last.outcome
    began, groups = time.perf_counter(), Groups(shared)
    routes = route(groups)
    selected = [
        [j in routes[d] for j in range(len(row))] if d in routes else row
        for d, row in enumerate(last.validation.selected)
    ]
    weights = [
        groups.weights(routes[d])[d] if d in routes else own for d, own in enumerate(shared.served)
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
    parameters = last.outcome.parameters * len({routes.get(d) for d in groups.trainings.everyone})
    outcome = replace(report.outcome, best_points=points, parameters=parameters)
    yield report._replace(validation=point, outcome=outcome)
