"""What an oracle says of its trainings and their time, at its start and whenever it grows."""

from sdsp.plans.oracle.plan import OraclePlan
from sdsp.plans.progress import size_of, work_ahead
from sdsp.trials.duration import DurationModel
from sdsp.wording import count_of

_TO_START, _BETWEEN_TRIALS = 12.0, 0.3  # seconds that Ray takes
_DESIGNS = {
    "all": "every subset",
    "joint": "every joint mask",
    "sampled": "each domain alone, in pairs and left out, and sampled subsets",
    "pairs": "each domain alone, in pairs and left out",
    "leave_one_out": "each domain alone and left out",
    "estimated": "all domains together, and each alone",
}


class Forecast:
    def __init__(
        self, plan: OraclePlan, model: DurationModel, peak: float | None, slots: int | None
    ) -> None:
        """`peak` is the epoch at which such trainings are known to be best, if any."""
        self._plan, self._model, self._peak, self._slots = plan, model, peak, slots

    def opening(self) -> str:
        plan, design = self._plan, self._plan.design
        config, ahead = design.config, self._ahead(_TO_START)
        folds = f" on {config.folds} folds" * bool(config.folds)
        may_grow = bool(plan.untrained()) and (design.recommends or bool(config.folds))
        return (
            f"{size_of(plan.record.data)} The {config.kind} oracle takes {plan.trainings:,} "
            f"trainings over {count_of(config.seeds, 'seed')}{folds} "
            f"({_DESIGNS[config.subsets]}); {ahead}."
            + " If its findings call for more, it says so as it adds them."
            * may_grow
        )

    def addition(self, purpose: str, count: int) -> str:
        more = f"{count:,} more {purpose}, which makes {self._plan.trainings:,} trainings"
        return f"{more if count else 'By the pace of the first seed'}: {self._ahead()}."

    def _ahead(self, start: float = 0) -> str:
        untrained = self._plan.untrained()
        if not untrained:
            return work_ahead(0, 0, self._slots)
        seconds = self._model.seconds(untrained, self._peak) * self._correction()
        seconds += _BETWEEN_TRIALS * len(untrained) + start * (self._slots or 1)
        return work_ahead(len(untrained), seconds, self._slots)

    def _correction(self) -> float:
        """How much longer the complete trials took than the model says."""
        done = [own for own in self._plan.trials if own.record.outcome and own.record.finished]
        took = sum((own.record.finished or 0) - own.record.started for own in done)
        expected = self._model.seconds([own.proposal.config for own in done], self._peak)
        return took / expected if done else 1
