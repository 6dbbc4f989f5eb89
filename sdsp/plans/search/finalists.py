"""A search's best trials are trained again with other seeds, and the best mean wins."""

import heapq
from statistics import fmean
from typing import NamedTuple

from sdsp.config.trial import TrialConfig
from sdsp.ledger.records import FINAL, PlanRecord, Trial


class Finalist(NamedTuple):
    trial: Trial
    repeats: dict[int, Trial | None]  # by seed; None until it is proposed

    @property
    def objectives(self) -> list[float]:
        """Of the seeds that are complete, its own first."""
        every = (self.trial, *filter(None, self.repeats.values()))
        return [own.record.outcome.objective for own in every if own.record.outcome]

    @property
    def mean(self) -> float:
        return fmean(self.objectives)

    @property
    def is_done(self) -> bool:
        return all(own and own.record.state in FINAL for own in self.repeats.values())

    @property
    def rank(self) -> tuple[int, float]:
        """Higher is better. One that diverged under some seed comes after those that never did."""
        return len(self.objectives), self.mean

    def untried(self) -> list[TrialConfig]:
        seeds = (seed for seed, own in self.repeats.items() if not own)
        return [self.trial.proposal.config | {"training.seed": seed} for seed in seeds]


def searched(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.proposal.repeats is None]


def leaders(plan: PlanRecord, trials: list[Trial]) -> list[Trial]:
    """The complete trials that may yet win, the best first; then the earliest."""
    compares_seeds = "training.seed" in plan.space
    count = 1 if compares_seeds else max(plan.settings.get("search.finalists", 0), 1)
    complete = [trial for trial in searched(trials) if trial.record.state == "complete"]
    return heapq.nlargest(count, complete, key=lambda trial: trial.objective or 0)


def finalists(plan: PlanRecord, trials: list[Trial]) -> list[Finalist]:
    """The best first, once all are done. A lone leader has no one to be compared with."""
    if len(best := leaders(plan, trials)) < 2:
        return []
    repeats = {(t.proposal.repeats, t.proposal.config.training.seed): t for t in trials}
    first, count = plan.settings["training.seed"], plan.settings["search.finalist_seeds"]
    seeds = [(first + more) % 2**32 for more in range(1, count)]
    found = [Finalist(own, {s: repeats.get((own.number, s)) for s in seeds}) for own in best]
    if all(finalist.is_done for finalist in found):
        found.sort(key=lambda finalist: finalist.rank, reverse=True)
    return found


def winner_of(plan: PlanRecord, trials: list[Trial]) -> Trial | None:
    ranked = [finalist.trial for finalist in finalists(plan, trials)] or leaders(plan, trials)
    return ranked[0] if ranked else None
