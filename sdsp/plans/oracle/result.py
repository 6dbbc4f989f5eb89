"""What an oracle has found so far. `oracle` returns one of these, as does `status` for one."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.design import BRANCHES, Design, Run
from sdsp.plans.oracle.estimators import estimator_findings, estimator_notes, estimator_scores
from sdsp.plans.oracle.findings import oracle_findings
from sdsp.plans.oracle.kind import Oracle
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.notes import oracle_notes
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.reading import read_result
from sdsp.plans.result import PlanResult


class OracleResult(PlanResult):
    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        """Without the trials of seeds or subsets that only an earlier launch asked for."""
        whole = super().read(ledger, plan, trained_now)
        runs = Oracle(whole.plan).runs(whole.records)
        next_runs = NextRuns.of(whole.design, runs, whole.plan)
        needed = {
            *next_runs.wanted(),
            *([next_runs.recommended] if whole.design.recommends else []),
        }
        return replace(whole, records=[trial for run, trial in runs.items() if run in needed])

    def refreshed(self) -> PlanResult:
        """From scratch, since its records are not all of the ledger's."""
        return read_result(self.ledger, self.plan.name)

    @cached_property
    def design(self) -> Design:
        return Oracle(self.plan).design

    @cached_property
    def contrasts(self) -> Contrasts:
        return Contrasts(self.ledger, self.plan, self.design, self.records)

    @cached_property
    def tables(self) -> OracleTables | None:
        return OracleTables(self.contrasts) if self.contrasts.seeds else None

    @cached_property
    def recommendation(self) -> Recommendation | None:
        is_known = self.contrasts.seeds and self.design.recommends
        return Recommendation(self.contrasts) if is_known else None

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
            for name, estimate in self.contrasts.next_runs.estimates.items()
        }

    @cached_property
    def estimators(self) -> pd.DataFrame:
        """How well each estimator ranks each measure's decided gains, and what it cost."""
        return estimator_scores(self._tables)

    @property
    def transfer(self) -> pd.DataFrame:
        """The test score that each row's domain gains by having the column's, beside all others."""
        return self._tables.square(self._tables.transfer.estimates.mean)

    @property
    def transfer_low(self) -> pd.DataFrame:
        return self._tables.square(self._tables.transfer.estimates.low)

    @property
    def transfer_high(self) -> pd.DataFrame:
        return self._tables.square(self._tables.transfer.estimates.high)

    @property
    def effects(self) -> pd.DataFrame:
        """A row per measure, domain and source, with the gain's interval and verdict."""
        return self._tables.effects

    @property
    def domains(self) -> pd.DataFrame:
        """A row per domain: its best subset, the method's choice, their AUCs and the regret."""
        return self._tables.domains

    @property
    def subsets(self) -> pd.DataFrame:
        """Each domain's mean score under each subset that every seed trained."""
        return self._tables.subsets

    @property
    def distances(self) -> pd.DataFrame:
        """The learned distance from each row's domain to each column's, as a mean over seeds."""
        return self._tables.square(self._tables.distances)

    @property
    def gates(self) -> pd.DataFrame:
        """MSDCR's mean gate into each row's domain from each column's; NaN where there is none."""
        return self._tables.square(self._tables.gates)

    @property
    def agreement(self) -> pd.DataFrame:
        """How well the distance, and the sources' size, rank each measure's gains."""
        return self._tables.agreement

    @property
    def best_subset(self) -> dict[str, list[str]]:
        return dict(self.domains.best_subset)

    @property
    def selected(self) -> dict[str, list[str]]:
        """The method's commonest choice over the seeds; the earliest of equals."""
        return dict(self.domains.selected)

    @property
    def trials(self) -> pd.DataFrame:
        name_of = Oracle(self.plan).name_of
        rows = [
            (trial.number, *name_of(trial).tags.values(), trial.record.state, trial.proposal.trial)
            for trial in self.records
        ]
        columns = ["number", "kind", "subset", "seed", "state", "trial"]
        return pd.DataFrame(rows, columns=columns).astype({"seed": int}).set_index("number")

    @cached_property
    def doubts(self) -> list[str]:
        """About the shared model, against which every gain is measured."""
        shared = (Run(seed, self.design.baseline) for seed in self.contrasts.seeds)
        each = [CompleteTrial(self.contrasts.trials[run], self.plan.data).doubts for run in shared]
        others = " That is the first seed, and the others agree." * (len(each) > 1)
        return [doubt + others for doubt in each[0]] if each and all(each) else []

    @cached_property
    def findings(self) -> list[str]:
        found = list(self.doubts)
        found += oracle_findings(self.tables, self.plan.settings) if self.tables else []
        found += estimator_findings(self.estimators) if self.tables else []
        return found + ([self.recommendation.finding] if self.recommendation else [])

    @cached_property
    def notes(self) -> list[str]:
        notes = self.plan.data.caveats + oracle_notes(self.contrasts, self.tables, len(self.errors))
        return notes + (estimator_notes(self.estimators) if self.tables and self.estimates else [])

    def seeds_needed(self, effect: float) -> int | None:
        """To detect a leave-one-out gain this large; None if the test users are too few."""
        return self._tables.transfer.estimates.seeds_needed(abs(effect))

    def require_whole_seed(self) -> Self:
        """For the end of a launch, when having none means that every seed lost a trial."""
        if not self.contrasts.seeds:
            raise SdspError(" ".join(["No seed has all its trials.", *self.errors[:1]]))
        return self

    def to_dict(self) -> dict[str, Any]:
        config = self.design.config
        found = dict.fromkeys(_FOUND, None) | (_found(self.tables) if self.tables else {})
        estimates = {name: own.gains for name, own in self.contrasts.next_runs.estimates.items()}
        scores = self.estimators.replace({np.nan: None}).to_dict("records") if self.tables else []
        return (
            super().to_dict()
            | {"metric": self.plan.task.main_metric}
            | {"kind": config.kind, "subsets": config.subsets, "seeds": self.contrasts.seeds}
            | found
            | {"estimates": estimates, "estimators": scores}
            | {"recommended": self.recommendation and self.recommendation.to_dict()}
        )

    @property
    def _tables(self) -> OracleTables:
        if not self.tables:
            raise SdspError(f"No seed of {self.plan.name!r} in {self.ledger.name} is complete.")
        return self.tables


class FastOracleResult(OracleResult):
    """Of `oracle.subsets=estimated`, whose gains are estimated and not measured."""

    @cached_property
    def tables(self) -> None:
        return None

    @property
    def transfer(self) -> pd.DataFrame:
        return self.estimates[BRANCHES][HEADLINE] if self.estimates else super().transfer

    @property
    def best_subset(self) -> dict[str, list[str]]:
        return dict(self.recommended.trained_on)

    @property
    def selected(self) -> dict[str, list[str]]:
        return self.best_subset

    @cached_property
    def notes(self) -> list[str]:
        contrasts = self.contrasts
        # If the first seed finds nothing to confirm, the others are not missing.
        has_stopped = contrasts.seeds and not contrasts.next_runs.needs(self.design.seeds[-1])
        return [
            *self.plan.data.caveats,
            "The gains are estimates from short trainings on validation rows, so they have no "
            "intervals. oracle.subsets=pairs measures them.",
            *([] if has_stopped else oracle_notes(contrasts, None, len(self.errors))),
        ]

    def to_dict(self) -> dict[str, Any]:
        summary = super().to_dict()
        if self.recommendation:
            summary["transfer"] = summary["estimates"][BRANCHES][HEADLINE]
            summary["best_subset"] = summary["selected"] = self.best_subset
        return summary

    @property
    def _tables(self) -> OracleTables:
        raise SdspError("oracle.subsets=estimated does not measure that. Use pairs, or all.")


def read_oracle(ledger: Ledger, plan: str, trained_now: int = 0) -> OracleResult:
    return cast(OracleResult, read_result(ledger, plan, trained_now))


_FOUND = ("transfer", "transfer_low", "transfer_high", "best_subset", "selected")


def _found(tables: OracleTables) -> dict[str, Any]:
    matrices = {
        name: {
            "gain": _plain(effects.estimates.mean),
            "low": _plain(effects.estimates.low),
            "high": _plain(effects.estimates.high),
            "verdicts": np.ma.masked_array(
                effects.verdicts, np.eye(len(tables.names), dtype=bool)
            ).tolist(),
        }
        for name, effects in tables.matrices.items()
    }
    transfer = tables.transfer.estimates
    headline = [_plain(values) for values in (transfer.mean, transfer.low, transfer.high)]
    sets = [dict(tables.domains.best_subset), dict(tables.domains.selected)]
    return dict(zip(_FOUND, [*headline, *sets], strict=True)) | {
        "matrices": matrices,
        "detectable": transfer.typically_detectable(),
        "distances": None if tables.distances is None else _plain(tables.distances),
        "gates": None if tables.gates is None else _plain(tables.gates),
        "by_domain": tables.domains.replace({np.nan: None}).to_dict("index"),
        "agreement": tables.agreement.to_dict("records"),
    }


def _plain(matrix: np.ndarray) -> Any:
    return np.ma.masked_invalid(matrix).tolist()
