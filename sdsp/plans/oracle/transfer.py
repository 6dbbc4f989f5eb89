"""What a source domain adds to a target's AUC, in three senses."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from math import comb

from sdsp.plans.oracle.contrasts import Contrast, Contrasts, Effects, gain, scaled
from sdsp.plans.oracle.design import Design

GainMeasure = Callable[[Design, int, int, int], Contrast]  # design, seed, target, source
HEADLINE = "leave_one_out"


def _joining(design: Design, target: int, source: int, company: Iterable[int]) -> Contrast:
    """The source joins the target and its company."""
    before = frozenset((target, *company)) - {source}
    return gain(target, design.sharing(target, before | {source}), design.sharing(target, before))


def leave_one_out(design: Design, seed: int, target: int, source: int) -> Contrast:
    return _joining(design, target, source, design.everyone)


def pairwise(design: Design, seed: int, target: int, source: int) -> Contrast:
    return _joining(design, target, source, ())


def shapley(design: Design, seed: int, target: int, source: int) -> Contrast:
    others, terms = design.domains - 1, []
    for company in design.candidates(target):
        if source not in company:
            chance = 1 / (others * comb(others - 1, len(company) - 1))
            terms += scaled(chance, [_joining(design, target, source, company)])
    return terms


def sampled_shapley(design: Design, seed: int, target: int, source: int) -> Contrast:
    """Unbiased, and each seed has its own orders, so the spread of seeds covers their error too.

    Joining first differs most from joining last, and every seed measures both. So the orders
    estimate only how far the places in between differ from the last.
    """
    first, last = (measure(design, seed, target, source) for measure in (pairwise, leave_one_out))
    share, orders = 1 / (design.domains - 1), list(design.orders(target, seed))
    companies = [order[: order.index(source)] for order in orders if source in order[1:-1]]
    return [
        *scaled(share, [first]),
        *scaled(1 - share - len(companies) / len(orders), [last]),
        *scaled(1 / len(orders), (_joining(design, target, source, c) for c in companies)),
    ]


def measures(design: Design) -> dict[str, GainMeasure]:
    """Those that the design's runs support."""
    found: dict[str, GainMeasure] = {HEADLINE: leave_one_out}
    if design.has_pairs or design.exhaustive:
        found["pairwise"] = pairwise
    if design.exhaustive:
        found["shapley"] = shapley
    elif design.config.subsets == "sampled":
        found["shapley"] = sampled_shapley
    return found


def transfer_matrices(contrasts: Contrasts) -> dict[str, Effects]:
    """Row: the target. Column: the source."""
    design, size = contrasts.design, contrasts.design.domains

    def cells(measure: GainMeasure, seed: int) -> list[Contrast]:
        pairs = product(range(size), repeat=2)
        return [[] if d == j else measure(design, seed, d, j) for d, j in pairs]

    return {
        name: contrasts.effects(partial(cells, measure), size, size)
        for name, measure in measures(design).items()
    }
