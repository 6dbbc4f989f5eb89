"""What an oracle has found so far. `oracle` returns one of these, as does `status` for one."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.influences import Influences
from sdsp.plans.oracle.clusters import Clusters
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.estimators import (
    estimator_findings,
    estimator_notes,
    estimator_scores,
    swap_estimate,
)
from sdsp.plans.oracle.findings import oracle_findings
from sdsp.plans.oracle.kind import Oracle
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.notes import oracle_notes
from sdsp.plans.oracle.on_folds import OnFolds
from sdsp.plans.oracle.on_test_rows import OnTestRows
from sdsp.plans.oracle.recommendation import Recommendation
from sdsp.plans.oracle.runs import FINAL_TEST, Run
from sdsp.plans.oracle.sharing import SharingGains
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.plans.reading import read_result
from sdsp.plans.result import PlanResult
from sdsp.training.results import Estimate


class OracleResult(PlanResult):
    @classmethod
    def read(cls, ledger: Ledger, plan: str | None, trained_now: int = 0) -> Self:
        """Without the trials of seeds or subsets that only an earlier launch asked for."""
        whole = super().read(ledger, plan, trained_now)
        runs = Oracle(whole.plan).runs(whole.records)
        needed = set(NextRuns(whole.plan, whole.design, runs).wanted)
        return replace(
            whole,
            records=[
                trial
                for run, trial in runs.items()
                if run in needed
                or trial.proposal.trial == whole.plan.recommended
                or run.purpose == FINAL_TEST
            ],
        )

    def refreshed(self) -> PlanResult:
        """From scratch, since its records are not all of the ledger's."""
        return read_result(self.ledger, self.plan.name)

    @cached_property
    def design(self) -> Design:
        return Oracle(self.plan).design

    @cached_property
    def next_runs(self) -> NextRuns:
        """A run whose test scores are not stored counts as missing."""
        runs, judged = Oracle(self.plan).runs(self.records), self.design.judged_on_test
        usable = {
            run: trial
            for run, trial in runs.items()
            if run.purpose != judged
            or not trial.record.outcome
            or self.ledger.has_logits(trial.proposal.trial)
        }
        return NextRuns(self.plan, self.design, usable)

    @cached_property
    def contrasts(self) -> Contrasts:
        """Those that give the gains."""
        return self._contrasts_over(self.next_runs.whole_seeds)

    def _contrasts_over(self, seeds: list[int]) -> Contrasts:
        if self.design.config.folds:
            return OnFolds(self.plan, self.design, self.next_runs.complete, seeds)
        return OnTestRows(self.plan, self.design, self.next_runs.complete, seeds, self._influences)

    @cached_property
    def _influences(self) -> Influences:
        return Influences(self.ledger, self.plan)

    @cached_property
    def _on_test(self) -> Contrasts:
        """Over the seeds that have every run of the recommendation on the data's own split."""
        design, runs = self.design, self.next_runs
        trials = {
            run._replace(purpose=""): trial
            for run, trial in runs.complete.items()
            if run.purpose == design.judged_on_test
        }
        needed = [design.baseline, *(design.sharing(d, own) for d, own in runs.routes.items())]
        wanted = runs.whole_seeds if runs.routes or not design.config.folds else design.seeds[:1]
        seeds = [seed for seed in wanted if all(Run(seed, own) in trials for own in needed)]
        return OnTestRows(self.plan, design, trials, seeds, self._influences)

    @cached_property
    def tables(self) -> OracleTables | None:
        return OracleTables(self.contrasts) if self.contrasts.seeds else None

    @cached_property
    def sharing_gains(self) -> SharingGains | None:
        has_alone = frozenset({0}) in self.design.candidates(0)
        if not (self.contrasts.seeds and has_alone):
            return None
        return SharingGains(self._contrasts_over(self.next_runs.all_seeds))

    @property
    def sharing(self) -> pd.DataFrame:
        """A row per domain: the shared model's gain over the domain alone, and its verdict."""
        if not self.sharing_gains:
            raise SdspError(f"No complete seed of {self.plan.name!r} trained each domain alone.")
        return self.sharing_gains.table

    @cached_property
    def grouping(self) -> Clusters | None:
        decision = self.next_runs.decision
        return (
            Clusters(self.contrasts, decision.clusters) if decision and decision.clusters else None
        )

    @property
    def clusters(self) -> list[list[str]] | None:
        """The domains that belong together. Only a data oracle of click models finds them."""
        return self.grouping.names if self.grouping else None

    @cached_property
    def recommendation(self) -> Recommendation | None:
        is_known = self.contrasts.seeds and self.design.recommends and self._on_test.seeds
        return Recommendation(self._on_test, self.next_runs.routes) if is_known else None

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        design, runs = self.design, self.next_runs
        stored = {run.role: trial.record.outcome for run, trial in runs.complete.items()}
        found = {name: own.estimate for name, own in stored.items() if own and own.estimate}
        names = design.config.estimators or ["swaps"] * design.is_estimated
        is_asked = design.is_estimated or design.domains > 2
        swaps = is_asked and runs.decision and swap_estimate(runs.decision, self.contrasts)
        return dict.fromkeys(names, swaps) if swaps else found

    @property
    def recommended(self) -> pd.DataFrame:
        """A row per domain: what its model is trained on, and its gain over a shared one."""
        if not self.recommendation:
            raise SdspError(f"{self.plan.name!r} is no data oracle, or has no recommendation yet.")
        return self.recommendation.table

    @property
    def estimates(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By estimator and measure. They have no intervals."""
        names = self.plan.data.domains
        return {
            name: {
                measure: pd.DataFrame(gains, pd.Index(names, name="domain"), names, dtype=float)
                for measure, gains in estimate.gains.items()
            }
            for name, estimate in self._estimates.items()
        }

    @cached_property
    def estimators(self) -> pd.DataFrame:
        """How well each estimator ranks each measure's decided gains, and what it cost."""
        return estimator_scores(self._tables, self._estimates)

    @cached_property
    def learned_distances(self) -> np.ndarray | None:
        return self.tables.distances if self.tables else None

    @property
    def transfer(self) -> pd.DataFrame:
        """The score that each row's domain gains by having the column's, beside all others."""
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
        trials = self._on_test.trials
        shared = [trials[Run(seed, self.design.baseline)] for seed in self._on_test.seeds]
        if self.design.config.folds:  # a mask oracle then has only the method's own run
            shared = shared or [*trials.values()][:1]
        each = [CompleteTrial(trial, self.plan.data).doubts for trial in shared]
        others = " That is the first seed, and the others agree." * (len(each) > 1)
        return [doubt + others for doubt in each[0]] if each and all(each) else []

    @cached_property
    def findings(self) -> list[str]:
        found = list(self.doubts)
        found += self.sharing_gains.findings if self.sharing_gains else []
        found += [own.finding for own in (self.recommendation, self.grouping) if own]
        if self.tables:
            found += oracle_findings(self.tables, self.plan.settings)
            found += estimator_findings(self.estimators)
        return found

    @cached_property
    def notes(self) -> list[str]:
        notes = self.plan.data.caveats + oracle_notes(self.contrasts, self.tables, len(self.errors))
        return notes + (estimator_notes(self.estimators) if self.tables and self.estimates else [])

    def seeds_needed(self, effect: float) -> int | None:
        """To detect a leave-one-out gain this large; None if the judged users are too few."""
        return self._tables.transfer.estimates.seeds_needed(abs(effect))

    def require_whole_seed(self) -> Self:
        """For the end of a launch, when having none means that every seed lost a trial."""
        if not self.contrasts.seeds:
            raise SdspError(" ".join(["No seed has all its trials.", *self.errors[:1]]))
        return self

    def to_dict(self) -> dict[str, Any]:
        config = self.design.config
        found = dict.fromkeys(_FOUND, None) | (_found(self.tables) if self.tables else {})
        estimates = {name: own.gains for name, own in self._estimates.items()}
        scores = self.estimators.replace({np.nan: None}).to_dict("records") if self.tables else []
        sharing = self.sharing_gains and self.sharing.replace({np.nan: None}).to_dict("index")
        return (
            super().to_dict()
            | {"metric": self.plan.task.main_metric}
            | {"kind": config.kind, "subsets": config.subsets, "folds": config.folds}
            | {"seeds": self.contrasts.seeds, "sharing": sharing, "clusters": self.clusters}
            | {"clusters_gain": self.grouping and self.grouping.mean_gain()}
            | found
            | {"estimates": estimates, "estimators": scores}
            | {"recommended": self.recommendation and self.recommendation.to_dict()}
        )

    @property
    def _tables(self) -> OracleTables:
        if not self.tables:
            raise SdspError(f"No seed of {self.plan.name!r} in {self.ledger.name} is complete.")
        return self.tables


class EstimatedResult(OracleResult):
    """Of `oracle.subsets=estimated`, which only estimates who helps whom."""

    @cached_property
    def tables(self) -> None:
        return None

    @cached_property
    def _learned(self) -> CompleteTrial | None:
        trial = self.next_runs.complete.get(Run(self.design.first_seed, None))
        return CompleteTrial(trial, self.plan.data) if trial else None

    @cached_property
    def learned_distances(self) -> np.ndarray | None:
        distances = self._learned and self._learned.distances
        return np.array(distances, float) if distances else None

    @property
    def distances(self) -> pd.DataFrame:
        names = self.plan.data.domains
        return pd.DataFrame(self.learned_distances, pd.Index(names, name="domain"), names, float)

    @property
    def transfer(self) -> pd.DataFrame:
        return next(iter(self.estimates.values()))[HEADLINE] if self.estimates else super().transfer

    @property
    def best_subset(self) -> dict[str, list[str]]:
        return dict(self.recommended.trained_on)

    @property
    def selected(self) -> dict[str, list[str]]:
        return self._learned.selected if self._learned else self.best_subset

    @cached_property
    def notes(self) -> list[str]:
        # An earlier release stopped after one seed if that found nothing to confirm.
        has_stopped = self.contrasts.seeds and not self.design.has_alone
        return [
            *self.plan.data.caveats,
            "Who helps whom is only estimated, so those gains have no intervals. "
            "oracle.subsets=leave_one_out or pairs measures them.",
            *([] if has_stopped else oracle_notes(self.contrasts, None, len(self.errors))),
        ]

    def to_dict(self) -> dict[str, Any]:
        summary, distances = super().to_dict(), self.learned_distances
        summary["distances"] = None if distances is None else _plain(distances)
        if self.estimates:
            summary["transfer"] = _plain(self.transfer.to_numpy())
        if self.recommendation:
            summary |= {"best_subset": self.best_subset, "selected": self.selected}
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
