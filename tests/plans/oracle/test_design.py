import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdsp.errors import InputError
from sdsp.plans.oracle.design import Design
from sdsp.spec.keys import OracleConfig


def design(domains, kind="data", subsets="all", learns=False, **more):
    return Design(OracleConfig(kind, subsets, **more), domains, 1, learns)


@pytest.mark.parametrize(
    ("domains", "kind", "subsets", "count"),
    [
        (3, "data", "all", 7),
        (5, "data", "all", 31),
        (3, "mask", "all", 10),
        (3, "mask", "joint", 64),
        (7, "data", "pairs", 36),
        (7, "data", "leave_one_out", 8),
        (7, "mask", "leave_one_out", 43),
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
