"""A paper's claim, and the verdict on it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sdsp.stats.samples import Sample, sides, signs

MARGIN = 0.001  # the least gain that the paper calls significant, and an oracle's default margin
TOLERANCE = 0.003  # two AUCs that are closer count as the same result
Verdict = Literal["reproduced", "not reproduced", "undecided"]


class Claim(NamedTuple):
    claim: str
    verdict: Verdict
    evidence: str


def calls(gains: Iterable[Sample]) -> np.ndarray:
    """+1 where an oracle would say "helps" of this family, -1 where "hurts", and otherwise 0."""
    return signs(gains, MARGIN)


def verdict(holds: object, fails: object) -> Verdict:
    return "reproduced" if holds else "not reproduced" if fails else "undecided"


def all_gain(gains: Sequence[Sample], claimed: float = np.nan) -> Verdict:
    """They hold if all are surely gains, and fail if one is surely less than was claimed."""
    least = claimed if claimed > MARGIN else MARGIN
    return verdict((calls(gains) > 0).all(), (sides(gains, least) < 0).any())
