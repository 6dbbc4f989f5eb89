"""What an oracle has found so far. `oracle` returns one of these, as does `status` for one."""

from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.ledger.ledger import Ledger
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.oracle.analysis import Analysis
from sdsp.plans.oracle.estimators import (
    estimator_findings,
    estimator_notes,
    estimator_scores,
)
from sdsp.plans.oracle.findings import oracle_findings
from sdsp.plans.oracle.kind import Oracle
from sdsp.plans.oracle.notes import oracle_notes
from sdsp.plans.oracle.runs import Run
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.reading import read_result


class OracleResult(Analysis):
    @property
    def sharing(self) -> pd.DataFrame:
        """A row per domain: the shared model's gain over the domain alone, and its verdict."""
        if not self.sharing_gains:
            raise SdspError(f"No complete seed of {self.plan.name!r} trained each domain alone.")
        return self.sharing_gains.table

    @property
    def clusters(self) -> list[list[str]] | None:
        """The domains that belong together. Only a data oracle of click models finds them."""
        return self.grouping.names if self.grouping else None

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


def read_oracle(ledger: Ledger, plan: str, trained_now: int = 0) -> OracleResult:
    return cast(OracleResult, read_result(ledger, plan, trained_now))


_FOUND = ("transfer", "transfer_low", "transfer_high", "best_subset", "selected")


def _found(tables: OracleTables) -> dict[str, Any]:
    matrices = {
        name: {
            "gain": as_lists(effects.estimates.mean),
            "low": as_lists(effects.estimates.low),
            "high": as_lists(effects.estimates.high),
            "verdicts": np.ma.masked_array(
                effects.verdicts, np.eye(len(tables.names), dtype=bool)
            ).tolist(),
        }
        for name, effects in tables.matrices.items()
    }
    transfer = tables.transfer.estimates
    headline = [as_lists(values) for values in (transfer.mean, transfer.low, transfer.high)]
    sets = [dict(tables.domains.best_subset), dict(tables.domains.selected)]
    return dict(zip(_FOUND, [*headline, *sets], strict=True)) | {
        "matrices": matrices,
        "detectable": transfer.typically_detectable(),
        "distances": None if tables.distances is None else as_lists(tables.distances),
        "gates": None if tables.gates is None else as_lists(tables.gates),
        "by_domain": tables.domains.replace({np.nan: None}).to_dict("index"),
        "agreement": tables.agreement.to_dict("records"),
    }


def as_lists(matrix: np.ndarray) -> Any:
    return np.ma.masked_invalid(matrix).tolist()
