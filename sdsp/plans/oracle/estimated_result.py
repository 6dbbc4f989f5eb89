"""The result of the fast mode."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdsp.errors import SdspError
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.plans.oracle.notes import oracle_notes
from sdsp.plans.oracle.result import OracleResult, as_lists
from sdsp.plans.oracle.runs import Run
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE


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
        summary["distances"] = None if distances is None else as_lists(distances)
        if self.estimates:
            summary["transfer"] = as_lists(self.transfer.to_numpy())
        if self.recommendation:
            summary |= {"best_subset": self.best_subset, "selected": self.selected}
        return summary

    @property
    def _tables(self) -> OracleTables:
        raise SdspError("oracle.subsets=estimated does not measure that. Use pairs, or all.")
