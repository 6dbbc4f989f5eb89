"""Which domains to train together: the one procedure behind `shield` and an oracle's advice.

It trains all domains together and each alone, finds clusters from the lone models, trains those,
and gives a domain another model than the shared one only on evidence. Its budget is the seeds and
any further subsets that it is given. Domains are numbers here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdsp.selection.likeness import Likeness
from sdsp.selection.routes import (
    WORTH_JOINING,
    Routes,
    ScoresBySubset,
    Subset,
    groups_of,
    likely_routes,
    sure_routes,
)
from sdsp.training.results import Swaps


def alone(domains: Subset) -> list[Subset]:
    return [frozenset({domain}) for domain in sorted(domains)]


@dataclass(frozen=True)
class Decision:
    everyone: Subset
    scores: ScoresBySubset
    swaps: Mapping[int, Sequence[Swaps]]  # of each domain's own model, seed by seed
    rows: Sequence[int]  # for training, in each domain
    max_models: int
    better_alone: Subset = frozenset()  # by an oracle's own test of sharing

    @cached_property
    def likeness(self) -> Likeness | None:
        """Once every domain has been trained alone, if such models can be swapped."""
        domains = sorted(self.everyone)
        swaps = [self.swaps.get(domain, ()) for domain in domains]
        if not (seeds := min(map(len, swaps))):
            return None
        return Likeness([own[:seeds] for own in swaps], domains, np.take(self.rows, domains))

    @cached_property
    def clusters(self) -> list[Subset]:
        """In the order of their first domains. There are none without a `likeness`."""
        if not self.likeness:
            return []
        domains, labels = np.array(sorted(self.everyone)), self.likeness.clusters
        return [frozenset(domains[labels == own].tolist()) for own in dict.fromkeys(labels)]

    @property
    def proposals(self) -> list[Subset]:
        """To be trained: the clusters or, if none stand out, all but the likeliest culprit."""
        suspect = self.likeness.suspect if self.likeness else None
        if len(self.clusters) > 1 or suspect is None:
            return self.clusters
        return [self.everyone - {sorted(self.everyone)[suspect]}]

    @cached_property
    def routes(self) -> Routes:
        return sure_routes(self.scores, self.everyone, self.max_models, alone(self.better_alone))

    @cached_property
    def unproven(self) -> list[Subset]:
        """Subsets that seem to deserve a model, without the evidence for it yet."""
        likely = likely_routes(self.scores, self.everyone, self.max_models, WORTH_JOINING)
        return groups_of({d: own for d, own in likely.items() if d not in self.routes})
