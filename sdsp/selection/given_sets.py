"""Sets of domains that a spec gives, in place of a method's choice."""

from sdsp.errors import InputError
from sdsp.protocols.method import in_order

GivenSets = dict[str, list[str]]
"""For some domains, whom each learns from."""


def checked_sets(sets: GivenSets | None, method: str, key: str, domains: list[str]) -> GivenSets:
    """Only the domains that go without another. Each always has itself."""
    if sets is None:
        example = {domains[0]: domains[1:2]}
        raise InputError(f"selection.method={method} needs {key}, such as {example}.")
    listed = in_order(key, list(sets), domains)
    rows = {own: in_order(key, [own, *sets[own]], domains) for own in listed}
    return {own: row for own, row in rows.items() if row != domains}
