"""How far each group of test users moves a trial's scores, from what the ledger stores."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.complete_trial import CompleteTrial
from sdsp.protocols.task import RANKING
from sdsp.stats.intervals import GROUPS
from sdsp.training.metrics import RowWeights, auc_influence, mean_influence, ndcg

_Rows = tuple[np.ndarray, np.ndarray, RowWeights]  # labels, each row's group of users, weights


class Influences:
    """On the task's metric. A domain of None is all rows, as in a trial's overall scores."""

    def __init__(self, ledger: Ledger, plan: PlanRecord) -> None:
        self._ledger, self._data, self._has_ranks = ledger, plan.data, plan.task is RANKING
        self._known: dict[str, dict[int | None, np.ndarray]] = {}

    def are_stored(self, trial: Trial) -> bool:
        has_rows = self._ledger.has_held_out(self._data.fingerprint)
        return has_rows and self._ledger.has_logits(trial.proposal.trial)

    def of(self, trial: Trial, domain: int | None) -> np.ndarray:
        """[GROUPS], for a domain that the trial trained on."""
        known = self._known.setdefault(trial.proposal.trial, {})
        if domain not in known:
            names = CompleteTrial(trial, self._data).trained
            trained = [d for d, name in enumerate(self._data.domains) if name in names]
            saved = self._ledger.logits(trial.proposal.trial)
            edges = np.cumsum([self._data.rows["test"][d] for d in trained])
            parts = zip(trained, np.split(saved, edges[:-1]), strict=True)
            if domain is not None:
                known |= {d: self._influence(own, [d]) for d, own in parts}
            elif self._has_ranks:  # the overall score is the mean of the domains'
                known[None] = np.mean([self.of(trial, d) for d, own in parts if len(own)], 0)
            else:
                known[None] = self._influence(saved, trained)
        return known[domain]

    @cached_property
    def groups(self) -> dict[int | None, int]:
        """How many groups hold the rarer label, which is what limits an AUC's precision."""

        def count(domains: Sequence[int]) -> int:
            labels, groups, _ = self._rows_of(domains)
            kinds = (1,) if self._has_ranks else (0, 1)
            return min(len(np.unique(groups[labels == label])) for label in kinds)

        each: dict[int | None, int] = {d: count([d]) for d in range(len(self._data.domains))}
        return each | {None: max(each.values()) if self._has_ranks else count(range(len(each)))}

    def _influence(self, saved: np.ndarray, domains: Sequence[int]) -> np.ndarray:
        """A trial has saved each row's logit, or in ranking its rank."""
        labels, groups, weights = self._rows_of(domains)
        if self._has_ranks:
            return mean_influence(ndcg(saved), groups, GROUPS)
        return auc_influence(labels, saved, groups, GROUPS, weights)

    def _rows_of(self, domains: Sequence[int]) -> _Rows:
        labels, groups, weights = self._rows
        edges = np.cumsum([0, *self._data.rows["test"]])
        rows = np.concatenate([np.arange(edges[d], edges[d + 1]) for d in domains])
        return labels[rows], groups[rows], None if weights is None else weights[rows]

    @cached_property
    def _rows(self) -> _Rows:
        labels, users, weights = self._ledger.held_out(self._data.fingerprint)
        return labels, users % GROUPS, weights
