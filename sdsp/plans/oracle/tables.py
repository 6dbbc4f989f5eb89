"""What an oracle measured, as DataFrames. `docs/oracle.md` defines every quantity."""

from collections.abc import Iterable
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.complete_trial import names_of
from sdsp.plans.oracle.best_subsets import BestSubsets, LearnedSubsets
from sdsp.plans.oracle.contrasts import Contrasts, Effects
from sdsp.plans.oracle.transfer import HEADLINE, transfer_matrices
from sdsp.stats.agreement import agreement


class OracleTables:
    """Needs one whole seed."""

    def __init__(self, contrasts: Contrasts) -> None:
        self.contrasts, self.design = contrasts, contrasts.design
        self.names, self.task = contrasts.data.domains, contrasts.task
        self.matrices = transfer_matrices(contrasts)
        self.transfer = self.matrices[HEADLINE]
        self.best = BestSubsets(contrasts)
        self.learned = LearnedSubsets(contrasts, self.best) if self.design.learns else None

    def named(self, subset: Iterable[int]) -> list[str]:
        return names_of(subset, self.names)

    def square(self, values: np.ndarray | None) -> pd.DataFrame:
        return pd.DataFrame(values, pd.Index(self.names, name="domain"), self.names, dtype=float)

    @cached_property
    def distances(self) -> np.ndarray | None:
        """The mean over the seeds in which each is defined."""
        if not self.learned or self.learned.distances is None:
            return None
        return np.asarray(np.ma.masked_invalid(self.learned.distances).mean(0).filled(np.nan))

    @cached_property
    def gates(self) -> np.ndarray | None:
        """Of the ranker on all domains: the mean over validation users, and then over seeds."""
        contrasts = self.contrasts
        each = [
            contrasts.outcome(s, self.design.baseline).validation.gates for s in contrasts.seeds
        ]
        return np.array(each, float).mean(0) if each[0] else None

    @cached_property
    def effects(self) -> pd.DataFrame:
        targets, sources = np.array(list(permutations(range(len(self.names)), 2))).T
        names = np.array(self.names, object)
        tables = [
            pd.DataFrame(
                {"measure": measure, "domain": names[targets], "source": names[sources]}
                | {
                    name: values[targets, sources]
                    for name, values in effect_columns("gain", of).items()
                }
                | {"detectable": of.estimates.detectable()[targets, sources]}
            ).rename(columns=lambda name: name.removeprefix("gain_"))
            for measure, of in self.matrices.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def domains(self) -> pd.DataFrame:
        design, learned, metric = self.design, self.learned, self.task.main_metric
        everywhere = range(design.domains)
        columns: dict[str, Any] = {
            f"sharing_{metric}": [self.contrasts.score_of(design.baseline, d) for d in everywhere],
            "best_subset": list(map(self.named, self.best.sets)),
            f"best_{metric}": list(map(self.best.score, everywhere)),
            **effect_columns("best_gain", self.best.over_sharing),
            "selected": list(map(self.named, learned.sets if learned else design.baseline)),
        }
        if learned:
            regret = {}
            if learned.regret:
                regret = effect_columns("regret", learned.regret[0])
                regret = {"selected_auc": columns["best_auc"] - regret["regret"], **regret}
                del regret["regret_verdict"]
            columns |= {
                "seeds_agreeing": learned.seeds_agreeing,
                **regret,
                "seeds_reachable": learned.reachable,
                "method_auc": [self.contrasts.score_of(None, d) for d in everywhere],
                **effect_columns("method_gain", learned.over_sharing[0]),
            }
        return pd.DataFrame(columns, pd.Index(self.names, name="domain"))

    @cached_property
    def subsets(self) -> pd.DataFrame:
        contrasts, metric = self.contrasts, self.task.main_metric
        rows = []
        for domain, name in enumerate(self.names):
            for subset in self.design.candidates(domain):
                sharing = self.design.sharing(domain, subset)
                outcomes = (contrasts.outcome(seed, sharing) for seed in contrasts.seeds)
                validation = np.array(
                    [o.validation.by_domain[metric][domain] for o in outcomes], float
                )
                judged = contrasts.score_of(sharing, domain)
                rows.append((name, self.named(subset), pd.Series(validation).mean(), judged))
        return pd.DataFrame(
            rows,
            columns=[
                "domain",
                "learns_from",
                f"validation_{metric}",
                f"{contrasts.rows_name}_{metric}",
            ],
        )

    @cached_property
    def agreement(self) -> pd.DataFrame:
        sizes = np.tile(self.contrasts.data.rows["train"], (1, len(self.names), 1))
        rankers = {
            "distance": self.learned.distances if self.learned else None,
            "mean_distance": None if self.distances is None else self.distances[None],
            "gate": None if self.gates is None else -self.gates[None],
            "size": -sizes.astype(float),
        }
        rows = [
            (measure, ranker, found.share, found.p_value)
            for measure, effects in self.matrices.items()
            for ranker, distances in rankers.items()
            if distances is not None and (found := agreement(distances, effects.estimates.mean))
        ]
        return pd.DataFrame(rows, columns=["measure", "ranked_by", "agreement", "p_value"])


def effect_columns(name: str, effects: Effects) -> dict[str, np.ndarray]:
    return {
        name: effects.estimates.mean,
        f"{name}_low": effects.estimates.low,
        f"{name}_high": effects.estimates.high,
        f"{name}_verdict": effects.verdicts,
    }
