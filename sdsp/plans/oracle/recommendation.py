"""The model that a data oracle recommends, against one shared model."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.complete_trial import names_of
from sdsp.plans.oracle.contrasts import Contrasts, gain
from sdsp.plans.oracle.tables import effect_columns
from sdsp.selection.routes import Routes
from sdsp.wording import count_of, listed

_MOST_NAMED = 3


class Recommendation:
    """Chosen without test rows, and only then scored on them. Needs one whole seed."""

    def __init__(self, contrasts: Contrasts, routes: Routes) -> None:
        self.contrasts, self.names, design = contrasts, contrasts.data.domains, contrasts.design
        self.routes = routes
        self.sets = [routes.get(d, design.everyone) for d in range(design.domains)]
        self._runs = design.measuring(tuple(self.sets))
        self.by_domain, self.mean = contrasts.each_and_mean(
            lambda seed, d: gain(d, self._runs[d], design.baseline)
        )
        if not routes:  # it is the shared model, which one seed suffices to know
            self.by_domain, self.mean = self.by_domain.as_exact(), self.mean.as_exact()

    @cached_property
    def table(self) -> pd.DataFrame:
        score, metric = self.contrasts.score_of, self.contrasts.task.main_metric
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
        if not self.routes:
            return "Recommended: one shared model. No subset that was trained surely beats it."
        apart = [self._how(**group) for group in self.groups if group["trained_on"] != self.names]
        return (
            f"Recommended: {count_of(len(self.groups), 'model')}, which train {'; '.join(apart)}. "
            f"Against one shared model that is {self.mean.text()} test "
            f"{self.contrasts.task.label}, averaged over all domains ({self.mean.verdicts})."
        )

    def _how(self, trained_on: list[str], scores: list[str]) -> str:
        left_out = [name for name in self.names if name not in trained_on]
        how = f"without {listed(left_out, _MOST_NAMED)}"
        if len(left_out) > _MOST_NAMED + 1:
            how = "alone" if len(trained_on) == 1 else f"on {count_of(len(trained_on), 'domain')}"
        return f"{listed(scores, _MOST_NAMED)} {how}"

    def to_dict(self) -> dict[str, Any]:
        mean = {name: value.item() for name, value in effect_columns("gain", self.mean).items()}
        return {
            "groups": self.groups,
            **{name: None if value != value else value for name, value in mean.items()},
            "by_domain": self.table.replace({np.nan: None}).to_dict("index"),
        }
