"""Gives a domain a model of its own where the shared one surely harms it.

This is an oracle's `Decision` on the least budget: one seed, judged on the validation rows.
"""

from dataclasses import dataclass

from sdsp.config import Settings, setting
from sdsp.selection.decision import Decision, alone
from sdsp.selection.routes import Routes
from sdsp.selection.routing import Groups, RoutingMethod


@dataclass(frozen=True)
class Shield(RoutingMethod, name="shield"):
    learns = True
    max_models: int = setting(4, ge=1, le=64)

    def checked(self, domains: list[str], trained: list[str]) -> Settings:
        # Its choice compares each domain's best validation scores.
        return {"training.checkpoint": "per_domain", "training.scale_to_subset": True}

    def expected_trainings(self, domains: int) -> float:
        return 3 + domains / 8

    def route(self, groups: Groups) -> Routes:
        everyone, most = groups.trainings.everyone, self.max_models
        if most == 1 or len(everyone) == 1:
            return {}
        scores, swaps = {everyone: [groups.shared.validation_scores()]}, {}
        rows = groups.trainings.data.summary.rows["train"]
        for subset in alone(everyone):
            own, outcome = groups.try_out(subset)
            scores[subset], swaps[min(subset)] = [own], [outcome.swaps] if outcome.swaps else []
        for subset in Decision(everyone, scores, swaps, rows, most).proposals:
            if subset not in scores:
                scores[subset] = [groups.try_out(subset, keep=True)[0]]
        return Decision(everyone, scores, swaps, rows, most).routes
