"""Gives a domain a model of its own where the shared one surely harms it."""

from dataclasses import dataclass

from sdsp.config import setting
from sdsp.selection.branches import Branches, branching_epochs
from sdsp.selection.routes import WORTH_TRAINING, Routes, groups_of, likely_routes, sure_routes
from sdsp.selection.routing import Groups, RoutingMethod


@dataclass(frozen=True)
class Shield(RoutingMethod, name="shield"):
    learns = True
    max_models: int = setting(4, ge=1, le=64)

    def expected_epochs(self, of_one_training: float, patience: float, domains: int) -> float:
        return 2 * of_one_training + patience * branching_epochs(domains)

    def route(self, groups: Groups) -> Routes:
        everyone, most = groups.trainings.everyone, self.max_models
        if most == 1 or len(everyone) == 1:
            return {}
        branches = Branches(groups.trainings)
        suggested = likely_routes(branches.candidates(), everyone, most, WORTH_TRAINING)
        groups.epochs += branches.epochs
        scores = {subset: [groups.train(subset)] for subset in groups_of(suggested)}
        scores[everyone] = [groups.shared.validation_scores()]
        return sure_routes(scores, everyone, most, also_tried=branches.scores)
