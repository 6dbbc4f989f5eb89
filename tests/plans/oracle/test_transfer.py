from itertools import permutations

import numpy as np
import pytest

from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.transfer import leave_one_out, pairwise, sampled_shapley, shapley
from sdsp.spec.keys import OracleConfig


def value(domain, subset):
    """Diminishing returns, which no estimate from pairs alone gets right."""
    return np.log(sum((source + 1) * (1 + (source * domain) % 3) for source in subset))


def measure(function, design, target, source, seed=1):
    terms = function(design, seed, target, source)
    assert {term.sharing for term in terms} <= {run.sharing for run in design.runs(seed)}
    return sum(weight * value(domain, sharing[domain]) for weight, sharing, domain in terms)


def by_every_order(domains, target, source):
    orders = permutations(set(range(domains)) - {target})
    companies = [{target, *order[: order.index(source)]} for order in orders]
    return np.mean([value(target, c | {source}) - value(target, c) for c in companies])


@pytest.mark.parametrize("kind", ["data", "mask"])
def test_each_measure_meets_its_definition(kind):
    design = Design(OracleConfig(kind, "all"), 5, 1, False)
    everyone = set(range(5))
    for d, j in [(0, 1), (3, 2), (4, 0)]:
        assert measure(pairwise, design, d, j) == value(d, {d, j}) - value(d, {d})
        assert measure(leave_one_out, design, d, j) == value(d, everyone) - value(d, everyone - {j})
        assert measure(shapley, design, d, j) == pytest.approx(by_every_order(5, d, j))


@pytest.mark.parametrize("kind", ["data", "mask"])
def test_sampled_shapley_is_unbiased(kind):
    design = Design(OracleConfig(kind, "sampled"), 6, 1, False)
    estimates = [measure(sampled_shapley, design, 1, 4, seed) for seed in range(300)]
    error = np.std(estimates) / np.sqrt(300)
    assert np.mean(estimates) == pytest.approx(by_every_order(6, 1, 4), abs=3 * error)
    assert abs(measure(leave_one_out, design, 1, 4) - np.mean(estimates)) > 20 * error
