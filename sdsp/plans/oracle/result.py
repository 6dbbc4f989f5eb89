"""What an oracle has found so far. `oracle` returns one of these, as does `status` for one."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import Trial
from sdsp.plans.oracle.contrasts import Evidence
from sdsp.plans.oracle.design import Design, Run
from sdsp.plans.oracle.estimators import estimator_findings, estimator_notes, estimator_scores
from sdsp.plans.oracle.findings import oracle_findings
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.notes import oracle_notes
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.tables import Answer
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.result import PlanState
from sdsp.tasks.click.doubts import doubts_about


class OracleResult(PlanState):
    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        """Without the trials of seeds or subsets that only an earlier launch asked for."""
        whole = super().read(ledger, plan, trained_now)
        runs = {whole.run_of(trial): trial for trial in whole.records}
        agenda = NextRuns(whole.design, runs, whole.plan.settled)
        needed = {*agenda.wanted(), *([agenda.recommended] if whole.design.recommends else [])}
        return replace(whole, records=[trial for run, trial in runs.items() if run in needed])

    @cached_property
    def design(self) -> Design:
        return Design.of(self.plan.settings, len(self.plan.data.domains))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.ledger, self.plan, self.design, self.records)

    @cached_property
    def answer(self) -> Answer | None:
        return Answer(self.evidence) if self.evidence.seeds and not self.design.is_fast else None

    @cached_property
    def recommendation(self) -> Recommendation | None:
        is_known = self.evidence.seeds and self.design.recommends
        return Recommendation(self.evidence) if is_known else None

    @property
    def recommended(self) -> pd.DataFrame:
        """A row per domain: what its model is trained on, and its gain over a shared one."""
        if not self.recommendation:
            raise SdspError(f"{self.plan.name!r} is no data oracle, or has no complete seed.")
        return self.recommendation.table

    @property
    def estimates(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By estimator and measure. Only the branches' are in AUC; the others only rank."""
        names = self.plan.data.domains
        return {
            name: {
                measure: pd.DataFrame(gains, pd.Index(names, name="domain"), names, dtype=float)
                for measure, gains in estimate.gains.items()
            }
            for name, estimate in self.evidence.agenda.estimates.items()
        }

    @cached_property
    def estimators(self) -> pd.DataFrame:
        """How well each estimator ranks each measure's decided gains, and what it cost."""
        return estimator_scores(self._answer)

    @property
    def transfer(self) -> pd.DataFrame:
        """The test score that each row's domain gains by having the column's, beside all others."""
        if self.design.is_fast and self.estimates:
            return self.estimates["branches"][HEADLINE]
        return self._answer.square(self._answer.transfer.estimates.mean)

    @property
    def transfer_low(self) -> pd.DataFrame:
        return self._answer.square(self._answer.transfer.estimates.low)

    @property
    def transfer_high(self) -> pd.DataFrame:
        return self._answer.square(self._answer.transfer.estimates.high)

    @property
    def effects(self) -> pd.DataFrame:
        """A row per measure, domain and source, with the gain's interval and verdict."""
        return self._answer.effects

    @property
    def domains(self) -> pd.DataFrame:
        """A row per domain: its best subset, the method's choice, their AUCs and the regret."""
        return self._answer.domains

    @property
    def subsets(self) -> pd.DataFrame:
        """Each domain's mean score under each subset that every seed trained."""
        return self._answer.subsets

    @property
    def distances(self) -> pd.DataFrame:
        """The learned distance from each row's domain to each column's, as a mean over seeds."""
        return self._answer.square(self._answer.distances)

    @property
    def gates(self) -> pd.DataFrame:
        """MSDCR's mean gate into each row's domain from each column's; NaN where there is none."""
        return self._answer.square(self._answer.gates)

    @property
    def agreement(self) -> pd.DataFrame:
        """How well the distance, and the sources' size, rank each measure's gains."""
        return self._answer.agreement

    @property
    def best_subset(self) -> dict[str, list[str]]:
        return dict(
            self.recommended.trained_on if self.design.is_fast else self.domains.best_subset
        )

    @property
    def selected(self) -> dict[str, list[str]]:
        """The method's commonest choice over the seeds; the earliest of equals."""
        return self.best_subset if self.design.is_fast else dict(self.domains.selected)

    @property
    def trials(self) -> pd.DataFrame:
        rows = [
            (trial.number, *self.labels(trial).values(), trial.record.state, trial.proposal.trial)
            for trial in self.records
        ]
        columns = ["number", "kind", "subset", "seed", "state", "trial"]
        return pd.DataFrame(rows, columns=columns).astype({"seed": int}).set_index("number")

    @cached_property
    def doubts(self) -> list[str]:
        """About the shared model, against which every gain is measured."""
        shared = (Run(seed, self.design.baseline) for seed in self.evidence.seeds)
        each = [doubts_about(self.evidence.trials[run], self.plan.data) for run in shared]
        others = " That is the first seed, and the others agree." * (len(each) > 1)
        return [doubt + others for doubt in each[0]] if each and all(each) else []

    @cached_property
    def findings(self) -> list[str]:
        found = list(self.doubts)
        found += oracle_findings(self.answer, self.plan.settings) if self.answer else []
        found += estimator_findings(self.estimators) if self.answer else []
        return found + ([self.recommendation.finding] if self.recommendation else [])

    @cached_property
    def notes(self) -> list[str]:
        notes = self.plan.data.caveats + oracle_notes(self.evidence, self.answer, len(self.errors))
        return notes + (estimator_notes(self.estimators) if self.answer and self.estimates else [])

    def seeds_needed(self, effect: float) -> int | None:
        """To detect a leave-one-out gain this large; None if the test users are too few."""
        return self._answer.transfer.estimates.seeds_needed(abs(effect))

    def run_of(self, trial: Trial) -> Run:
        return Run.of(trial.proposal.config, self.plan.data.domains)

    def labels(self, trial: Trial) -> dict[str, str]:
        return self.run_of(trial).labels(self.plan.data.domains)

    def require_answer(self) -> Self:
        """For the end of a launch, when no answer means that every seed lost a trial."""
        if not self.evidence.seeds:
            raise SdspError(" ".join(["No seed has all its trials.", *self.errors[:1]]))
        return self

    def to_dict(self) -> dict[str, Any]:
        config = self.design.config
        found = dict.fromkeys(_FOUND, None) | (_found(self.answer) if self.answer else {})
        estimates = {name: own.gains for name, own in self.evidence.agenda.estimates.items()}
        if self.design.is_fast and self.recommendation:
            found["transfer"] = estimates["branches"][HEADLINE]
            found["best_subset"] = found["selected"] = self.best_subset
        scores = self.estimators.replace({np.nan: None}).to_dict("records") if self.answer else []
        return (
            super().to_dict()
            | {"metric": self.plan.task.metric}
            | {"kind": config.kind, "subsets": config.subsets, "seeds": self.evidence.seeds}
            | found
            | {"estimates": estimates, "estimators": scores}
            | {"recommended": self.recommendation and self.recommendation.to_dict()}
            | {"best": None, "findings": self.findings, "notes": self.notes}
        )

    @property
    def _answer(self) -> Answer:
        if self.design.is_fast:
            raise SdspError("oracle.subsets=estimated does not measure that. Use pairs, or all.")
        if not self.answer:
            raise SdspError(f"No seed of {self.plan.name!r} in {self.ledger.name} is complete.")
        return self.answer


_FOUND = ("transfer", "transfer_low", "transfer_high", "best_subset", "selected")


def _found(answer: Answer) -> dict[str, Any]:
    matrices = {
        name: {
            "gain": _plain(effects.estimates.mean),
            "low": _plain(effects.estimates.low),
            "high": _plain(effects.estimates.high),
            "verdicts": np.ma.masked_array(
                effects.verdicts, np.eye(len(answer.names), dtype=bool)
            ).tolist(),
        }
        for name, effects in answer.matrices.items()
    }
    transfer = answer.transfer.estimates
    headline = [_plain(values) for values in (transfer.mean, transfer.low, transfer.high)]
    sets = [dict(answer.domains.best_subset), dict(answer.domains.selected)]
    return dict(zip(_FOUND, [*headline, *sets], strict=True)) | {
        "matrices": matrices,
        "detectable": transfer.typically_detectable(),
        "distances": None if answer.distances is None else _plain(answer.distances),
        "gates": None if answer.gates is None else _plain(answer.gates),
        "by_domain": answer.domains.replace({np.nan: None}).to_dict("index"),
        "agreement": answer.agreement.to_dict("records"),
    }


def _plain(matrix: np.ndarray) -> Any:
    return np.ma.masked_invalid(matrix).tolist()
