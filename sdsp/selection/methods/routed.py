"""Given domains are scored by models of their own, trained on given subsets."""

from dataclasses import dataclass

from sdsp.config import Settings
from sdsp.selection.given_sets import GivenSets, checked_sets
from sdsp.selection.routes import Routes
from sdsp.selection.routing import Groups, RoutingMethod


@dataclass(frozen=True)
class Routed(RoutingMethod, name="routed"):
    routes: GivenSets | None = None

    @property
    def given_sets(self) -> GivenSets:
        return self.routes or {}

    def checked(self, domains: list[str], trained: list[str]) -> Settings:
        key = "selection.routes" + ", within training.domains" * (trained != domains)
        routes = checked_sets(self.routes, "routed", key, trained)
        return {"selection.routes": routes}

    def expected_trainings(self, domains: int) -> float:
        return 2

    def route(self, groups: Groups) -> Routes:
        number = groups.trainings.data.encoder.domains.index
        return {number(own): frozenset(map(number, s)) for own, s in self.given_sets.items()}
