"""The first question: does each domain do better in the shared model, or alone?"""

from functools import cached_property

import numpy as np
import pandas as pd

from sdsp.plans.oracle.contrasts import Contrasts, Effects, gain
from sdsp.plans.oracle.runs import Run
from sdsp.wording import listed

_MOST_NAMED = 4
_FAR_OFF = 100  # times the rows
_FEW_USERS = 20  # with the rarer label
_MANY_SEEDS = 15


class SharingGains:
    def __init__(self, contrasts: Contrasts) -> None:
        self.contrasts, design = contrasts, contrasts.design
        self._names, config = contrasts.data.domains, design.config
        self._alone = [design.sharing(d, frozenset({d})) for d in range(design.domains)]
        gains = [gain(d, design.baseline, own) for d, own in enumerate(self._alone)]
        found = contrasts.effects(lambda seed: gains, design.domains)
        # A gain that may have either sign, but is surely small, leaves nothing to decide.
        self._margin = max(config.sharing_margin, config.margin)
        small = np.abs(found.estimates.mean) + found.estimates.half_width() < self._margin
        is_small = small & (found.verdicts == "undecided")
        self.effects = Effects(found.estimates, np.where(is_small, "negligible", found.verdicts))

    @cached_property
    def _reach(self) -> np.ndarray:
        """The half-width that would settle each, by excluding zero or by staying in the margin."""
        size = np.abs(self.effects.estimates.mean)
        return np.asarray(np.maximum(size, self._margin - size))

    @property
    def harmed(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.effects.verdicts == "hurts").tolist())

    @property
    def worth_more_seeds(self) -> list[int]:
        """The undecided domains that the noise of their rows alone would not keep so."""
        folds = self.contrasts.design.config.folds
        judged_so_far = min(len(self.contrasts.seeds) / (folds or 1), 1)
        least = self.effects.estimates.least_half_width() * judged_so_far**0.5
        is_open = (self.effects.verdicts == "undecided") & (least < self._reach)
        return np.flatnonzero(is_open).tolist()

    @cached_property
    def table(self) -> pd.DataFrame:
        contrasts, estimates = self.contrasts, self.effects.estimates
        seeds = [
            [s for s in contrasts.seeds if Run(s, own) in contrasts.trials] for own in self._alone
        ]
        alone = [contrasts.score_of(own, d) for d, own in enumerate(self._alone)]
        times = np.ceil((estimates.half_width() / self._reach) ** 2).clip(min=2)
        columns = {
            "shared": alone + estimates.mean,
            "alone": alone,
            "gain": estimates.mean,
            "low": estimates.low,
            "high": estimates.high,
            "verdict": self.effects.verdicts,
            "seeds": list(map(len, seeds)),
            "times_the_rows": np.where(self.effects.verdicts == "undecided", times, np.nan),
        }
        return pd.DataFrame(columns, pd.Index(self._names, name="domain"))

    @property
    def findings(self) -> list[str]:
        table, label = self.table, self.contrasts.task.label
        by_data = self.contrasts.design.config.kind == "data"
        alone = "alone" if by_data else "with only its own experts"
        leads = {
            "hurts": f"Better {alone} than in the shared model, which changes its {label} by",
            "helps": f"Better in the shared model than {alone}, by this much {label}",
            "negligible": f"The same either way, to within {self._margin:g} {label}",
        }
        by_size = table.assign(number=range(len(table))).sort_values(
            "gain", key=abs, ascending=False
        )
        found = [
            f"{lead}: {self._listed(by_size.number[by_size.verdict == verdict])}."
            for verdict, lead in leads.items()
            if (table.verdict == verdict).any()
        ]
        if len(open_ := table[table.verdict == "undecided"].sort_values("times_the_rows")):
            each = [f"{name} ({self._what_settles(row)})" for name, row in open_.iterrows()]
            found.append(f"Undecided between sharing and {alone}: {listed(each, _MOST_NAMED)}.")
        return found

    def _listed(self, domains: pd.Series) -> str:
        return listed([f"{self._names[d]} ({self.effects.text(d)})" for d in domains], _MOST_NAMED)

    def _what_settles(self, row: pd.Series) -> str:
        domain = self._names.index(row.name)
        size = self.effects.text(domain)
        if np.isnan(row.times_the_rows):
            return size
        if row.times_the_rows > _FAR_OFF or self.contrasts.groups[domain] < _FEW_USERS:
            return f"{size}; it has far too few rows"
        if domain in self.worth_more_seeds and row.seeds < _MANY_SEEDS:
            return f"{size}; more seeds could settle it"
        times = "twice" if row.times_the_rows == 2 else f"{row.times_the_rows:.0f} times"
        return f"{size}; about {times} its rows would settle it"
