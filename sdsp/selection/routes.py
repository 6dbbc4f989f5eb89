"""Which domains get a model of their own, judged without test rows. Domains are numbers here."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from sdsp.training.paired_gain import gain_of
from sdsp.training.results import ValidationScores
from sdsp.training.subsets import Subset as Subset

Routes = dict[int, Subset]
"""For each domain that leaves the shared model, the domains that its own is trained on."""
ScoresBySubset = Mapping[Subset, Sequence[ValidationScores]]
"""Of each subset's training, seed by seed. Some may go on to more seeds than others."""

# Standard errors by which a subset must beat sharing everything for a domain to join it. That is
# not evidence enough for another model: see `sure_routes`.
WORTH_JOINING = 1.25


def least_gain(
    domain: int,
    ours: Sequence[ValidationScores],
    theirs: Sequence[ValidationScores],
    standard_errors: float,
) -> float:
    """The domain's mean gain over paired seeds, less so many standard errors. NaN if undefined."""
    gain = gain_of([domain], ours, theirs)
    return gain.mean - standard_errors * gain.error


def sure_routes(
    scores: ScoresBySubset, everyone: Subset, most: int, proven: Collection[Subset] = ()
) -> Routes:
    """The first model is added only for a gain that luck would not give the best of all tried.

    That is the gain of one of its domains, or the mean gain of all or of all but one. Once the
    domains are known to differ, a further model counts as one try for each domain, and as a single
    one if it only keeps out those that have left. `proven` subsets need no further evidence.
    """
    tried = scores.keys() - {everyone}
    comparisons = sum({1: 1, 2: 3}.get(len(subset), 2 * len(subset) + 1) for subset in tried)

    def has_evidence(subset: Subset, routes: Routes) -> bool:
        ours, so_far = scores[subset], _served(scores, routes)
        judged = [d for d in sorted(subset) if math.isfinite(gain_of([d], ours, so_far).mean)]
        judged.sort(key=lambda d: gain_of([d], ours, so_far).mean)
        tries = tries_together = comparisons
        if moved := {domain for domain, own in routes.items() if own != everyone}:
            tries, tries_together = len(everyone), len(everyone) if moved & subset else 1
        return any(gain_of([d], ours, so_far).is_sure(tries) for d in judged) or any(
            gain_of(group, ours, so_far).is_sure(tries_together)
            for group in filter(None, (judged, judged[1:]))
        )

    return likely_routes(
        scores,
        everyone,
        most,
        WORTH_JOINING,
        lambda s, routes: s in proven or has_evidence(s, routes),
    )


def likely_routes(
    scores: ScoresBySubset,
    everyone: Subset,
    most: int,
    standard_errors: float,
    may_add: Callable[[Subset, Routes], bool] = lambda subset, routes: True,
) -> Routes:
    """Greedily, for the largest sum of gains. The shared model is one of `most` while in use."""
    routes = dict.fromkeys(sorted(everyone), everyone)

    @cache
    def least_gain_of(domain: int, subset: Subset, over: Subset) -> float:
        return least_gain(domain, scores[subset], scores[over], standard_errors)

    def joining(subset: Subset) -> dict[int, float]:
        """Each against its model so far, so that no model is added for a difference of luck."""
        gains = {d: least_gain_of(d, subset, routes[d]) for d in subset}
        return {
            d: own for d, own in gains.items() if own > 0 and least_gain_of(d, subset, everyone) > 0
        }

    def with_one_more(subset: Subset) -> Routes:
        return routes | dict.fromkeys(joining(subset), subset)

    # Sorted, so that ties do not depend on the order in which the trainings ended.
    subsets = sorted(scores, key=lambda subset: (-len(subset), sorted(subset)))
    while options := [
        s
        for s in subsets
        if joining(s) and len(groups_of(with_one_more(s))) <= most and may_add(s, routes)
    ]:
        routes = with_one_more(max(options, key=lambda subset: sum(joining(subset).values())))
    return {domain: subset for domain, subset in routes.items() if subset != everyone}


def _served(scores: ScoresBySubset, routes: Routes) -> list[ValidationScores]:
    """Seed by seed, each domain's scores under its own model."""
    found = []
    for seed in range(max(len(scores[subset]) for subset in routes.values())):
        first = next(scores[own][seed] for own in routes.values() if seed < len(scores[own]))
        values, influences = list(first.merits), list(first.influences or ())
        for domain, subset in routes.items():
            own = scores[subset][seed] if seed < len(scores[subset]) else None
            values[domain] = own.merits[domain] if own else None
            if own and own.influences:
                influences[domain] = own.influences[domain]
        found.append(ValidationScores(values, influences or None))
    return found


def groups_of(routes: Routes) -> list[Subset]:
    return list(dict.fromkeys(routes.values()))
