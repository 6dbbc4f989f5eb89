"""Reasons not to believe a click model's scores. A result says those about the whole first."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from sdsp.data.dataset import FEWEST_FOR_AUC, FEWEST_ROWS, FEWEST_TO_TRAIN, DataSummary
from sdsp.tasks.click.metrics import WITHIN_DOMAINS
from sdsp.training.results import Outcome
from sdsp.wording import count_of, listed

_INTERVAL, _BEYOND_DOUBT = 1.96, 3.0  # in standard errors; the second allows for many domains
_NEAR_CHANCE, _WELL_CALIBRATED = 0.6, 0.2
_STUCK, _BARELY_LEARNED, _CLEARLY_LEARNED = 0.53, 0.56, 0.65  # validation AUCs
_MOST_NAMED = 5


def doubts_about(outcome: Outcome, names: list[str], data: DataSummary) -> list[str]:
    """`names` are the domains that it trained on."""
    if not (outcome.check and data.positives):
        return []
    trained = np.isin(data.domains, names)
    validation, test = (int(data.rarer_label(s)[trained].sum()) for s in ("validation", "test"))
    if min(validation, test) < FEWEST_FOR_AUC:
        positives, rows = (np.sum(own["train"]) for own in (data.positives, data.rows))
        rarer = "positive" if 2 * positives <= rows else "negative"
        return [
            f"There are too few {rarer}s to judge this model: {count_of(validation, rarer)} in the "
            f"validation rows and {test:,} in the test rows. With fewer than {FEWEST_FOR_AUC}, an "
            "AUC is mostly luck. A longer log would settle it."
        ]
    chosen, measured = (s.overall[WITHIN_DOMAINS] or 0 for s in (outcome.validation, outcome.test))
    margin = _INTERVAL * outcome.check.overall_error
    if min(chosen, measured - margin) > 0.5:
        return []
    learned = "Nothing was learned beyond each domain's base rate."
    if skilled := _named(data, _lead_over_chance(outcome, data) > _BEYOND_DOUBT):
        learned = f"It shows skill only in {skilled}."
    return [
        f"This model is no better than chance: its AUC within domains is {chosen:.3f} on "
        f"validation rows and {measured:.3f} ± {margin:.3f} on test rows, where guessing gives "
        f"0.5. {learned}"
    ]


def domain_doubts(outcome: Outcome, names: list[str], data: DataSummary) -> list[str]:
    found = []
    if not (outcome.check and data.positives):
        return []
    is_low = np.array(outcome.test.by_domain["auc"], float) < _NEAR_CHANCE
    at_chance = _named(data, is_low & (_lead_over_chance(outcome, data) < _INTERVAL))
    if at_chance and not doubts_about(outcome, names, data):
        found.append(
            f"The test AUC cannot be told from chance in {at_chance}. To see if a domain does "
            "better alone, train it with training.domains; selection.routes can then keep it apart."
        )
    ratios = np.array(outcome.check.predicted_over_actual, float)
    noise = _BEYOND_DOUBT * np.sqrt(ratios / np.clip(data.positives["test"], 1, None))
    if off := _named(data, np.abs(ratios - 1) > np.maximum(noise, _WELL_CALIBRATED)):
        found.append(
            f"The scores are too high or too low for the test rows of {off}: see predicted/actual. "
            "Their rate is not what the training and validation rows showed, as when a domain is "
            "new or has changed. Train again once the log has more of its rows."
        )
    borrows = data.borrows & np.isin(data.domains, names)
    if 0 < borrows.sum() < len(names):
        found.append(
            "Too small or too new to stand alone, and so scored with the others' help: "
            f"{_named(data, borrows)}. That is any domain with under {FEWEST_ROWS} "
            f"validation rows or {FEWEST_TO_TRAIN} training rows of either label."
        )
    return found


def setup_notes(trainings: Sequence[Outcome], data: DataSummary) -> list[str]:
    by_training = np.array([own.validation.by_domain["auc"] for own in trainings], float)
    domains = [sum(v is not None for v in own.validation.by_domain["logloss"]) for own in trainings]
    shared = list(compress(trainings, np.equal(domains, max(domains))))
    best, found = max(own.validation.overall[WITHIN_DOMAINS] or 0 for own in shared), []
    if best < _BARELY_LEARNED and not doubts_about(shared[0], data.domains, data):
        found.append(
            f"These settings learn next to nothing (validation AUC {best:.3f} within domains), "
            "so there is little transfer to measure. Tune them with `sdsp sweep` first."
        )
    for name, aucs in zip(data.domains, by_training.T, strict=True):
        if (aucs > _CLEARLY_LEARNED).any() and (stuck := int((aucs < _STUCK).sum())):
            found.append(
                f"{name} stayed near chance in {count_of(stuck, 'training')}, and its gains mostly "
                "measure that. Its tower may have died: try a larger model.tower_width, or a lower "
                "training.l2."
            )
    return found


def _lead_over_chance(outcome: Outcome, data: DataSummary) -> np.ndarray:
    """Each domain's, in standard errors. NaN where too few test rows would tell."""
    assert outcome.check
    aucs = np.array(outcome.test.by_domain["auc"], float)
    leads = (aucs - 0.5) / np.clip(outcome.check.errors, 1e-9, None)
    return np.where(data.rarer_label("test") >= FEWEST_ROWS, leads, np.nan)


def _named(data: DataSummary, chosen: np.ndarray) -> str:
    return listed([data.domains[d] for d in np.flatnonzero(chosen)], _MOST_NAMED)
