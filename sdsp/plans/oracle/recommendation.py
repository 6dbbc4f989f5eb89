"""The model that a data oracle recommends, against one shared model."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.complete_trial import names_of
from sdsp.plans.oracle.contrasts import Contrasts, gain
from sdsp.plans.oracle.tables import effect_columns
from sdsp.wording import count_of, listed

_MOST_NAMED = 3


class Recommendation:
    """Chosen on validation rows, and only then scored on test rows. Needs one whole seed."""

    def __init__(self, contrasts: Contrasts) -> None:
        self.contrasts, self.names, design = contrasts, contrasts.data.domains, contrasts.design
        self._routes = contrasts.next_runs.routes
        self.sets = [self._routes.get(d, design.everyone) for d in range(design.domains)]
        self._runs = design.measuring(tuple(self.sets))
        self.by_domain, self.mean = contrasts.each_and_mean(
            lambda seed, d: gain(d, self._runs[d], design.baseline)
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        score, metric = self.contrasts.mean_score, self.contrasts.task.main_metric
        baseline = self.contrasts.design.baseline
        columns = {
            "trained_on": [names_of(subset, self.names) for subset in self.sets],
            f"sharing_{metric}": [score(baseline, d) for d in range(len(self.names))],
            metric: [score(run, d) for d, run in enumerate(self._runs)],
            **effect_columns("gain", self.by_domain),
        }
        return pd.DataFrame(columns, pd.Index(self.names, name="domain"))

    @property
    def groups(self) -> list[dict[str, list[str]]]:
        return [
            {
                "trained_on": names_of(subset, self.names),
                "scores": [
                    n for n, own in zip(self.names, self.sets, strict=True) if own == subset
                ],
            }
            for subset in dict.fromkeys(self.sets)
        ]

    @property
    def finding(self) -> str:
        if not self._routes:
            return "Recommended: one shared model. No subset clearly beat it on validation rows."
        apart = [
            f"{listed(group['scores'], _MOST_NAMED)} without {listed(left_out, _MOST_NAMED)}"
            for group in self.groups
            if (left_out := [name for name in self.names if name not in group["trained_on"]])
        ]
        return (
            f"Recommended: {count_of(len(self.groups), 'model')}, which train {'; '.join(apart)}. "
            f"Against one shared model that is {self.mean.text()} test "
            f"{self.contrasts.task.label}, averaged over all domains ({self.mean.verdicts})."
        )

    def to_dict(self) -> dict[str, Any]:
        mean = {name: value.item() for name, value in effect_columns("gain", self.mean).items()}
        return {
            "groups": self.groups,
            **{name: None if value != value else value for name, value in mean.items()},
            "by_domain": self.table.replace({np.nan: None}).to_dict("index"),
        }
