"""The domains that belong together, and what a model for each cluster gains over sharing."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.complete_trial import names_of
from sdsp.plans.oracle.contrasts import Contrasts, Effects, gain
from sdsp.plans.oracle.runs import Run
from sdsp.plans.oracle.tables import effect_columns
from sdsp.selection.routes import Subset
from sdsp.wording import listed

_MOST_NAMED = 12
_AGAINST_SHARING = {
    "helps": "beats",
    "hurts": "does worse than",
    "negligible": "differs negligibly from",
}


class Clusters:
    def __init__(self, contrasts: Contrasts, subsets: list[Subset]) -> None:
        self._contrasts, self.subsets = contrasts, subsets
        self.names = [names_of(subset, contrasts.data.domains) for subset in subsets]
        self.numbers = [
            next(n for n, own in enumerate(subsets) if domain in own)
            for domain in range(contrasts.design.domains)
        ]

    @cached_property
    def gains(self) -> tuple[Effects, Effects] | None:
        """In each domain and on average, once there are several clusters and all are trained."""
        contrasts, design = self._contrasts, self._contrasts.design
        runs = design.measuring(tuple(self.subsets[number] for number in self.numbers))
        is_trained = all(Run(s, own) in contrasts.trials for s in contrasts.seeds for own in runs)
        if len(self.subsets) == 1 or not is_trained:
            return None
        return contrasts.each_and_mean(lambda seed, d: gain(d, runs[d], design.baseline))

    @property
    def table(self) -> pd.DataFrame:
        gains = effect_columns("gain", self.gains[0]) if self.gains else {}
        index = pd.Index(self._contrasts.data.domains, name="domain")
        return pd.DataFrame({"cluster": np.add(self.numbers, 1), **gains}, index)

    @property
    def finding(self) -> str:
        if len(self.names) == 1:
            return "The domains form one cluster: their own models show no clear kinds among them."
        each = "; ".join(listed(own, _MOST_NAMED) for own in self.names)
        text = f"The domains form {len(self.names)} clusters: {each}."
        if not self.gains:
            return text
        mean = self.gains[1]
        verb = _AGAINST_SHARING.get(str(mean.verdicts), "is not clearly better or worse than")
        return (
            f"{text} A model for each cluster {verb} sharing everything: {mean.text()} "
            f"{self._contrasts.task.label}, averaged over domains."
            + " They differ, but still teach each other."
            * bool(mean.verdicts == "hurts")
        )

    def mean_gain(self) -> dict[str, Any] | None:
        return self.gains[1].to_dict() if self.gains else None
