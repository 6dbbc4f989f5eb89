"""Which domains get a model of their own, judged on validation rows. Domains are numbers here."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from sdsp.training.results import Standing

Subset = frozenset[int]
Routes = dict[int, Subset]
"""For each domain that leaves the shared model, the domains that its own is trained on."""
Standings = Mapping[Subset, Sequence[Standing]]
"""Of each subset's training, seed by seed."""

# Standard errors by which a subset must beat sharing everything.
WORTH_TRAINING, WORTH_LEAVING = 0.5, 1.25


def lead(domain: int, ours: Sequence[Standing], theirs: Sequence[Standing], doubt: float) -> float:
    """The domain's mean gain over paired seeds, less `doubt` standard errors. NaN if undefined."""
    if doubt and any(own.influences and not own.influences[domain] for own in (*ours, *theirs)):
        return np.nan
    pairs = list(zip(ours, theirs, strict=True))
    merits = np.array([[own.merits[domain] for own in pair] for pair in pairs], float)
    gains = merits[:, 0] - merits[:, 1]
    variance = gains.var(ddof=1) / len(gains) if len(gains) > 1 else 0.0
    each = [
        np.subtract(one.influences[domain], other.influences[domain])
        for one, other in pairs
        if one.influences and other.influences
    ]
    if each:
        variance += np.square(np.mean(each, 0)).sum()
    return float(gains.mean() - doubt * variance**0.5) if each or len(gains) > 1 else np.nan


def choose_routes(standings: Standings, everyone: Subset, most: int, doubt: float) -> Routes:
    """Greedily, for the largest sum of leads. The shared model is one of `most` while in use."""
    routes = dict.fromkeys(sorted(everyone), everyone)

    @cache
    def lead_of(domain: int, subset: Subset, over: Subset) -> float:
        return lead(domain, standings[subset], standings[over], doubt)

    def joining(subset: Subset) -> dict[int, float]:
        """Each against its model so far, so that no model is added for a difference of luck."""
        leads = {d: lead_of(d, subset, routes[d]) for d in subset}
        return {d: own for d, own in leads.items() if own > 0 and lead_of(d, subset, everyone) > 0}

    def with_one_more(subset: Subset) -> Routes:
        return routes | dict.fromkeys(joining(subset), subset)

    # Sorted, so that ties do not depend on the order in which the trainings ended.
    subsets = sorted(standings, key=lambda subset: (-len(subset), sorted(subset)))
    while options := [
        s for s in subsets if joining(s) and len(groups_of(with_one_more(s))) <= most
    ]:
        routes = with_one_more(max(options, key=lambda subset: sum(joining(subset).values())))
    return {domain: subset for domain, subset in routes.items() if subset != everyone}


def groups_of(routes: Routes) -> list[Subset]:
    return list(dict.fromkeys(routes.values()))
