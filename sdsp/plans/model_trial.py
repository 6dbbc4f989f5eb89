"""The trial whose model a plan scores with."""

from sdsp.config import ESTIMATOR, LEARNING
from sdsp.ledger.records import PlanRecord, Trial
from sdsp.plans.search.finalists import winner_of


def model_trial(plan: PlanRecord, trials: list[Trial]) -> Trial | None:
    if plan.kind != "oracle":
        return None if plan.kind == "reproduce" else winner_of(plan, trials)
    if not plan.recommended:
        return as_specified(trials)
    complete = (trial for trial in trials if trial.record.outcome)
    return next((trial for trial in complete if trial.proposal.trial == plan.recommended), None)


def as_specified(trials: list[Trial]) -> Trial | None:
    """An oracle's first training on all domains, with the spec's own selection method."""
    partial = {"training.domains", "selection.mask", "selection.routes", ESTIMATOR}
    whole = (t for t in trials if not t.proposal.config.keys() & partial)
    ranked = sorted(whole, key=lambda t: t.proposal.config["selection.method"] not in LEARNING)
    return ranked[0] if ranked and ranked[0].record.state == "complete" else None
