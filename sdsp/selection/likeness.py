"""Which domains are alike, from how well each one's own model scores the rows of the others.

That takes one small training for each domain, where pairs would take one for every two. Like
domains can swap models at little loss, so the table of skills has one leading eigenvector for each
kind of domain. Domains are positions in the table here.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sdsp.training.results import Swaps

MOST_CLUSTERS = 8
_LEAST_KIND = 0.02  # a kind's eigenvalue, as a share of the first. Less is no reason to split
# A random matrix's eigenvalues end at 2, in these units. Folds share training rows, which adds.
_EDGE = 3
_LEAST_ERROR = 1e-4
_BREAK_EVEN = 0.35  # the likeness at which a source neither helps nor hurts, on planted data
_MOST_SMALLNESS = 3


class Likeness:
    def __init__(
        self, swaps: Sequence[Sequence[Swaps]], domains: list[int], rows: np.ndarray
    ) -> None:
        """For each of the `domains`, its swaps seed by seed. `rows` are their training rows."""
        skills, errors = (
            np.array([[getattr(own, name) for own in each] for each in swaps], float)[..., domains]
            for name in ("skills", "errors")
        )
        # Each seed counts by the precision of its rows, which is the same for every model.
        typical = np.sqrt((errors**2).mean(0)).clip(min=_LEAST_ERROR)
        weights = ~np.isnan(skills).any(0) / typical**2
        self._known = weights.any(0)
        weights = weights / np.where(self._known, weights.sum(0), 1)
        self._skills = (np.nan_to_num(skills) * weights).sum(1).T  # [scored, scoring]
        self._errors = np.sqrt(((typical * weights) ** 2).sum(0))  # of each scored domain
        self._rows = rows

    @cached_property
    def clusters(self) -> np.ndarray:
        """A number for each domain. One that cannot be scored joins the largest."""
        from scipy.cluster.hierarchy import fcluster, linkage  # which most trainings do without

        found, kinds = np.zeros(len(self._known), int), self._kinds
        if kinds.shape[1] > 1:
            # A domain with no skill has no direction, so it stays near the middle.
            lengths = np.linalg.norm(kinds, axis=1, keepdims=True)
            directions = kinds / lengths.clip(min=np.median(lengths) / 2 + 1e-12)
            labels = fcluster(linkage(directions, "ward"), kinds.shape[1], "maxclust")
            found[:] = np.bincount(labels, self._rows[self._known]).argmax()
            found[self._known] = labels
        return found

    @cached_property
    def _kinds(self) -> np.ndarray:
        """The eigenvectors that stand above the noise, up to the widest gap among them."""
        errors = self._errors[self._known]
        if len(errors) < 2:
            return np.ones((len(errors), 1))
        scale = np.outer(errors, errors) ** -0.5  # evens out the noise
        skills = self._skills[np.ix_(self._known, self._known)]
        variances = np.add.outer(errors**2, errors**2) / 4 * scale**2
        # Opposite tastes would share an eigenvector, so they count as merely unrelated.
        values, vectors = np.linalg.eigh(
            np.maximum((skills + skills.T) / 2 * scale, -(variances**0.5))
        )
        values, vectors = values[::-1], vectors[:, ::-1]
        noise = _EDGE * np.sqrt(variances.sum(1).mean())
        floor = max(noise, _LEAST_KIND * values[0])
        gaps = values[1:MOST_CLUSTERS] / np.append(values, 0)[2 : MOST_CLUSTERS + 1].clip(min=floor)
        is_real = values[1:MOST_CLUSTERS] > floor
        return vectors[:, : 2 + int((gaps * is_real).argmax()) if is_real.any() else 1]

    @property
    def suspect(self) -> int | None:
        """The domain that seems to do the others most harm, if any does."""
        others = ~np.eye(len(self._rows), dtype=bool)
        shares = self._rows[:, None] * others
        effects = (shares * (self._likenesses - _BREAK_EVEN)).sum(0) * self._rows
        return int(effects.argmin()) if effects.min() < 0 else None

    def gains(self, members: np.ndarray) -> np.ndarray:
        """Each domain's gain over being alone, in a unit that is not known.

        `members` is [domains, sources]: whom each trains with. A source counts by its share of the
        rows and by its likeness, and small domains feel it most.
        """
        rows = self._rows * (members | np.eye(len(members), dtype=bool))
        own = self._skills.diagonal().clip(min=0)
        effects = self._likenesses - _BREAK_EVEN
        # A domain that learns nothing alone has nothing to lose.
        effects = np.where(effects < 0, effects * (own / (own.mean() or 1))[:, None], effects)
        pull = np.where(np.eye(len(rows)), 0, rows * effects)
        smallness = (np.median(self._rows) / self._rows) ** 0.5
        return np.asarray(pull.sum(1) / rows.sum(1) * smallness.clip(max=_MOST_SMALLNESS))

    @cached_property
    def _likenesses(self) -> np.ndarray:
        """The share of their skill that two domains keep on swapping models.

        It is drawn halfway to that between their clusters, which rests on many more rows.
        """
        own = self._skills.diagonal().clip(min=2 * self._errors + _LEAST_ERROR)
        kept, full = (self._skills + self._skills.T) / 2, np.add.outer(own, own) / 2
        others = np.outer(self._known, self._known) & ~np.eye(len(own), dtype=bool)
        together = np.equal.outer(self.clusters, self.clusters)
        sums, totals = (together @ (part * others) @ together for part in (kept, full))
        return np.where(others, (kept / full + sums / totals.clip(min=1e-12)) / 2, _BREAK_EVEN)
