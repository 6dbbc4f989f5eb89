"""What a search or a training has found so far. `train`, `sweep` and `status` return one."""

import math
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pandas as pd

from sdsp.config import Settings
from sdsp.errors import SdspError
from sdsp.ledger.records import Trial, measure_of
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.result import PlanResult
from sdsp.plans.search.finalists import Finalist, finalists, searched, winner_of
from sdsp.plans.search.findings import final_finding, search_findings
from sdsp.plans.search.seed_noise import SeedNoise, seed_noise
from sdsp.plans.search.standings import Compared, standings_frame


class Result(PlanResult):
    @cached_property
    def winner(self) -> CompleteTrial | None:
        trial = winner_of(self.plan, self.records)
        return CompleteTrial(trial, self.plan.data) if trial else None

    @cached_property
    def final(self) -> list[Finalist]:
        """The winner first. Empty until every finalist has all its seeds."""
        found = finalists(self.plan, self.records)
        return found if all(finalist.is_done for finalist in found) else []

    @property
    def finalists(self) -> pd.DataFrame:
        """A row per finalist, the winner first, with its validation objective under each seed."""
        rows = [
            (own.trial.number, own.mean, own.objectives, own.trial.proposal.params)
            for own in self.final
        ]
        return pd.DataFrame(rows, columns=["number", "mean", "seeds", "params"]).set_index("number")

    @property
    def measure(self) -> str:
        return (
            measure_of(self.records)
            if self.records
            else self.plan.task.label_of(self.plan.headline)
        )

    @property
    def config(self) -> Settings:
        """The winner's settings, which can be passed on as overrides."""
        return dict(self._winner.trial.proposal.config)

    @property
    def model_folder(self) -> Path:
        return self.ledger.model_folder(self._winner.trial.proposal.trial)

    @property
    def domains(self) -> pd.DataFrame:
        """The winner's scores and chosen domains, a row per domain."""
        return self._winner.by_domain()

    @property
    def distances(self) -> pd.DataFrame:
        """The winner's distance from each row's domain to each column's; NaN if not measured."""
        names = self.plan.data.domains
        return pd.DataFrame(self._winner.distances, names, names, dtype=float)

    @property
    def gates(self) -> pd.DataFrame:
        """MSDCR's mean gate into each row's domain from each column's; NaN where there is none."""
        names = self.plan.data.domains
        return pd.DataFrame(self._winner.outcome.validation.gates, names, names, dtype=float)

    @cached_property
    def noise(self) -> SeedNoise | None:
        """None unless some trial has been trained with three seeds."""
        return seed_noise(self.ledger, self.plan, self.records)

    @cached_property
    def compared(self) -> Compared | None:
        """None until a sweep has compared this winner with its rivals."""
        trial = self.winner.trial.proposal.trial if self.winner else None
        stored = self.ledger.comparison(self.plan.name, trial) if trial else None
        return Compared(stored, self.plan) if stored else None

    @property
    def baselines(self) -> pd.DataFrame:
        """A row per model, split, metric and domain: its score, and the winner's gain over it."""
        return standings_frame(self.compared)

    @property
    def doubts(self) -> list[str]:
        beaten = self.compared.doubts if self.compared else []
        return beaten + (self.winner.doubts if self.winner else [])

    @property
    def findings(self) -> list[str]:
        found = self.doubts + (self.compared.findings if self.compared else [])
        if not (self.plan.space and self.winner):
            return found
        trials = searched(self.records)
        found += search_findings(self.plan, trials, self.winner.trial, self.noise)
        return found + ([final_finding(self.final)] if self.final else [])

    @property
    def notes(self) -> list[str]:
        own = (part.notes for part in (self.winner, self.compared) if part)
        return [*super().notes, *chain.from_iterable(own)]

    @property
    def trials(self) -> pd.DataFrame:
        """A row per trial: the complete ones first, then by their objective."""
        metrics = dict.fromkeys([self.plan.headline, self.plan.task.main_metric])
        scores = [f"{split}_{metric}" for metric in metrics for split in ("validation", "test")]
        rows = [
            {
                "number": trial.number,
                "state": trial.record.state,
                **{f"validation_{metric}": trial.validation_score(metric) for metric in metrics},
                "objective": trial.objective,
                **{
                    f"test_{metric}": outcome and outcome.test.overall[metric] for metric in metrics
                },
                "epochs": trial.record.history[-1].epoch if trial.record.history else 0,
                **trial.proposal.params,
                "trial": trial.proposal.trial,
                "error": trial.record.error and trial.record.error.splitlines()[0],
            }
            for trial in sorted(searched(self.records), key=_rank)
            for outcome in [trial.record.outcome]
        ]
        other = ["objective"] * (self.measure != self.plan.task.label_of(self.plan.headline))
        first = ["number", "state", *other, *scores, "epochs"]
        table = pd.DataFrame(rows, columns=[*first, *self.plan.space, "trial", "error"])
        return table.astype(dict.fromkeys(scores, float)).set_index("number")

    @property
    def history(self) -> pd.DataFrame:
        """A row per validation of every trial."""
        return pd.DataFrame(
            {
                "number": trial.number,
                "epoch": point.epoch,
                "seconds": point.seconds,
                "train_loss": point.train_loss,
                **{f"validation_{metric}": value for metric, value in point.scores.overall.items()},
                "epsilon": point.epsilon,
            }
            for trial in searched(self.records)
            for point in trial.record.history
        )

    def to_dict(self) -> dict[str, Any]:
        best = self.winner and self.winner.to_dict() | {"model": str(self.model_folder)}
        rows = self.finalists.reset_index().to_dict("records")
        baselines = self.compared.to_dict() if self.compared else {}
        return super().to_dict() | {"best": best, "finalists": rows, "baselines": baselines}

    def require_winner(self) -> Self:
        """For the end of a launch, when no winner means that every trial broke down."""
        if not self.winner:
            first = self.errors[0]
            raise SdspError(first if len(self.records) == 1 else f"Every trial failed. {first}")
        return self

    @property
    def _winner(self) -> CompleteTrial:
        if not self.winner:
            raise SdspError(f"No trial of {self.plan.name!r} in {self.ledger.name} is complete.")
        return self.winner


class TrainingResult(Result):
    def to_dict(self) -> dict[str, Any]:
        """The model's scores are also at the top level."""
        summary = super().to_dict()
        return (summary["best"] or {}) | summary


def _rank(trial: Trial) -> tuple[bool, float]:
    return (
        trial.record.state != "complete",
        math.inf if trial.objective is None else -trial.objective,
    )
