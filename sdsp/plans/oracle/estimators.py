"""Cheap estimates of transfer, scored against what the oracle measured."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdsp.ledger.records import Trial
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.runs import Run
from sdsp.plans.oracle.tables import OracleTables
from sdsp.selection.decision import Decision
from sdsp.training.results import Estimate, as_matrix
from sdsp.wording import estimator_name, measure_name

_DECIDED = ("helps", "hurts", "negligible")
_FEWEST_TO_SCORE, _FEWEST_TO_TRUST = 3, 10
_MEASURES = ("leave_one_out", "pairwise")


class _Estimate(NamedTuple):
    name: str
    gains: dict[str, np.ndarray]
    seconds: float


def swap_estimate(decision: Decision, contrasts: Contrasts) -> Estimate | None:
    """From the domains' likenesses, on the scale of the gains that were measured."""
    if not (likeness := decision.likeness):
        return None
    design, size = contrasts.design, contrasts.design.domains
    lone = {d: design.sharing(d, frozenset({d})) for d in range(size)}
    guessed, measured = [], []
    for subset in {design.everyone, *decision.clusters} & decision.scores.keys():
        own = likeness.gains(np.tile(np.isin(range(size), [*subset]), (size, 1)))
        for d in subset & {*contrasts.defined}:
            guessed.append(own[d])
            measured.append(
                contrasts.score_of(design.sharing(d, subset), d) - contrasts.score_of(lone[d], d)
            )
    scale = np.nansum(np.abs(measured)) / (np.abs(guessed).sum() or 1)
    sources, everyone = np.eye(size, dtype=bool), np.ones((size, size), bool)
    pairwise = np.transpose([likeness.gains(everyone & own) for own in sources])
    without = np.transpose([likeness.gains(everyone & ~own) for own in sources])
    gains = {"leave_one_out": likeness.gains(everyone)[:, None] - without, "pairwise": pairwise}
    is_known = ~sources & np.isin(range(size), contrasts.defined)[:, None]
    seconds = sum(
        _seconds(contrasts.trials[Run(s, own)]) for s in contrasts.seeds for own in lone.values()
    )
    known = {
        name: as_matrix(np.where(is_known, scale * own, np.nan)) for name, own in gains.items()
    }
    return Estimate(known, seconds)


def estimator_scores(tables: OracleTables, estimates: dict[str, Estimate]) -> pd.DataFrame:
    """A row per estimator and measure. `cost` is a share of the time that measuring took."""
    measuring = _measuring_seconds(tables)
    rows = []
    for name, gains, seconds in _estimates(tables, estimates):
        for measure in filter(tables.matrices.__contains__, gains):
            measured = tables.matrices[measure]
            decided = np.isin(measured.verdicts, _DECIDED)
            agreement = spearman(gains[measure][decided], measured.estimates.mean[decided])
            rows.append((name, measure, agreement, decided.sum(), seconds, seconds / measuring))
    return pd.DataFrame(
        rows, columns=["estimator", "measure", "spearman", "cells", "seconds", "cost"]
    )


def spearman(estimated: np.ndarray, measured: np.ndarray) -> float:
    """An undefined guess ranks lowest, as an undefined distance does when SDSP chooses."""
    ranks = pd.DataFrame([estimated, measured]).T.rank(na_option="top")
    return float(ranks.corr(min_periods=_FEWEST_TO_SCORE).iloc[0, 1])


def estimator_findings(scores: pd.DataFrame) -> Iterator[str]:
    trusted = scores[(scores.cells >= _FEWEST_TO_TRUST) & scores.spearman.notna()]
    for measure, table in trusted.groupby("measure", sort=False):
        ranked = table.sort_values("spearman", ascending=False, kind="stable")
        best, *others = ranked.itertuples()
        beside = "".join(
            f"; {estimator_name(row.estimator)}, {row.spearman:.2f}"
            for row in others
            if row.estimator in ("distance", "size")
        )
        yield (
            f"Best estimate of the {best.cells} decided {measure_name(measure)} gains: "
            f"{estimator_name(best.estimator)}, with a Spearman correlation of {best.spearman:.2f} "
            f"for {best.cost:.0%} of the oracle's time{beside}."
        )


def estimator_notes(scores: pd.DataFrame) -> list[str]:
    if (cells := scores.cells.max()) >= _FEWEST_TO_TRUST:
        return []
    return [
        f"Judging the estimators takes {_FEWEST_TO_TRUST} decided gains of one measure, and this "
        f"oracle has {cells}."
    ]


def _estimates(tables: OracleTables, estimates: dict[str, Estimate]) -> Iterator[_Estimate]:
    contrasts = tables.contrasts
    for name, estimate in estimates.items():
        gains = {measure: np.array(own, float) for measure, own in estimate.gains.items()}
        yield _Estimate(name, gains, estimate.seconds)
    if tables.distances is not None:
        seconds = sum(_seconds(contrasts.trials[Run(seed, None)]) for seed in contrasts.seeds)
        yield _Estimate("distance", dict.fromkeys(_MEASURES, -tables.distances), seconds)
    rows = np.array(contrasts.data.rows["train"])
    yield _Estimate("size", dict.fromkeys(_MEASURES, rows / rows[:, None]), 0)


def _measuring_seconds(tables: OracleTables) -> float:
    """Of the trainings behind the leave-one-out and pairwise gains."""
    design, contrasts = tables.design, tables.contrasts
    sharings = {
        design.sharing(domain, subset)
        for domain in design.everyone
        for subset in design.candidates(domain)
        if not 2 < len(subset) < design.domains - 1
    }
    return sum(_seconds(contrasts.trials[Run(s, own)]) for s in contrasts.seeds for own in sharings)


def _seconds(trial: Trial) -> float:
    return sum(point.seconds for point in trial.record.history)
