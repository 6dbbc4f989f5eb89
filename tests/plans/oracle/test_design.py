from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdsp.errors import InputError
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.runs import Run
from sdsp.spec.keys import OracleConfig, Subsets


def design(domains, kind="data", subsets="all", learns=False, **more):
    return Design(OracleConfig(kind, subsets, regret=True, **more), domains, 1, learns)


@pytest.mark.parametrize(
    ("domains", "kind", "subsets", "count"),
    [
        (3, "data", "all", 7),
        (5, "data", "all", 31),
        (3, "mask", "all", 10),
        (3, "mask", "joint", 64),
        (7, "data", "pairs", 36),
        (7, "data", "leave_one_out", 15),
        (7, "mask", "leave_one_out", 50),
        (30, "data", "estimated", 31),
        (7, "data", "sampled", 57),
    ],
)
def test_trainings_for_each_seed(domains, kind, subsets, count):
    planned = design(domains, kind, subsets, seeds=1)
    assert len(planned.runs(1)) == planned.most_trainings == count


@given(
    st.integers(2, 7),
    st.sampled_from(["data", "mask"]),
    st.sampled_from(["all", "sampled", "pairs", "leave_one_out"]),
    st.integers(1, 3),
)
def test_the_count_holds_and_a_smaller_design_is_part_of_a_larger(domains, kind, subsets, samples):
    planned = design(domains, kind, subsets, seeds=1, samples=samples)
    runs, everything = set(planned.runs(1)), set(design(domains, kind).runs(1))
    assert set(design(domains, kind, "leave_one_out").runs(1)) <= runs <= everything
    assert len(runs) <= planned.most_trainings <= len(everything)
    assert runs == everything or not planned.exhaustive


def test_past_the_budget_it_refuses_by_arithmetic_and_names_what_is_smaller():
    design(7, learns=True).check()
    with pytest.raises(InputError, match="1,280 trainings") as refusal:
        design(8, learns=True).check()
    for subsets in ("sampled", "pairs", "leave_one_out"):
        assert f"oracle.subsets={subsets}" in str(refusal.value)
        design(8, subsets=subsets, learns=True).check()
    with pytest.raises(InputError, match=r"(?s)over a billion.*oracle\.subsets=all"):
        design(256, "mask", "joint").check()
    with pytest.raises(InputError, match=r"joint is for oracle\.kind=mask"):
        design(3, "data", "joint").check()


@pytest.mark.parametrize(
    ("domains", "rows", "budget", "subsets", "regret"),
    [
        (7, 10_000, None, "all", True),
        (3, 10**8, None, "all", True),
        (8, 10_000, None, "sampled", False),
        (8, 10_000, 1280, "all", True),
        (15, 10_000, None, "pairs", False),
        (30, 10_000, None, "leave_one_out", False),
        (35, 700_000, None, "estimated", False),
        (256, 10_000, None, "estimated", False),
    ],
)
def test_by_default_it_takes_the_largest_design_that_fits(domains, rows, budget, subsets, regret):
    unsettled = Design(OracleConfig(budget=budget), domains, 1, learns=True)
    settled = unsettled.settled(rows, get_args(Subsets), seeds_given=False)
    settled.check()
    assert (settled.config.subsets, settled.has_regret) == (subsets, regret)
    first = settled.runs(1)
    assert Run(1, None) in first
    assert all(settled.run_on(frozenset({d}), 1) in first for d in range(domains))


def test_a_design_or_a_number_of_seeds_that_is_given_is_kept():
    given = Design(OracleConfig(subsets="pairs", seeds=3), 9, 1, learns=True)
    config = given.settled(10**7, get_args(Subsets), seeds_given=True).config
    assert (config.subsets, config.regret, config.max_seeds) == ("pairs", True, 3)
