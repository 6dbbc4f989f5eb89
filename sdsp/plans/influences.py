"""How far each group of test users moves a trial's scores, from what the ledger stores."""

from functools import cached_property

import numpy as np

from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.protocols.metric import ScoredRows
from sdsp.stats.intervals import GROUPS


class Influences:
    """On the task's main metric. A domain of None is a trial's overall score."""

    def __init__(self, ledger: Ledger, plan: PlanRecord) -> None:
        self._ledger, self._data, self._task = ledger, plan.data, plan.task
        self._metric = plan.task.metrics[plan.task.main_metric]
        self._known: dict[str, dict[int | None, np.ndarray]] = {}

    def are_stored(self, trial: Trial) -> bool:
        has_rows = self._ledger.has_held_out(self._data.fingerprint)
        return has_rows and self._ledger.has_logits(trial.proposal.trial)

    def of(self, trial: Trial, domain: int | None) -> np.ndarray:
        """[GROUPS], for a domain that the trial trained on."""
        known = self._known.setdefault(trial.proposal.trial, {})
        if domain not in known:
            names, counts = self._data.domains, self._data.rows["test"]
            trained = np.isin(names, trial.proposal.config.trained(names))
            outputs = self._ledger.logits(trial.proposal.trial)
            rows = self._rows.at(trained.repeat(counts))._replace(outputs=outputs)
            domains = rows.by_domain(trained * counts)
            if domain is None:
                known[None] = self._metric.overall_influence(rows, domains, GROUPS)
            else:
                for d in np.flatnonzero(trained).tolist():
                    known[d] = self._metric.influence(domains[d], GROUPS)
        return known[domain]

    @cached_property
    def groups(self) -> dict[int | None, int]:
        """How many groups hold the rarer label."""
        labels, domains = self._task.labels, self._rows.by_domain(self._data.rows["test"])
        each = (rows.groups_with(labels, GROUPS) for rows in domains)
        return {None: self._rows.groups_with(labels, GROUPS), **dict(enumerate(each))}

    @cached_property
    def _rows(self) -> ScoredRows:
        """Each trial brings its own outputs."""
        labels, users, weights = self._ledger.held_out(self._data.fingerprint)
        return ScoredRows(labels, labels, users, weights)
