"""The MSDCR paper's comparison, its ablation, and its curves over width and aspects."""

from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.paper.comparisons import tuning
from sdsp.plans.paper.seeds import Claim, all_gain, p_values, sides, summary, text
from sdsp.plans.paper.variant_results import Reading, Results, VariantResult
from sdsp.protocols.task import RANKING

MEAN = "mean of domains"
METRICS = ("ndcg_at_10", "hr_at_10", "ndcg_at_5", "hr_at_5", "full_ndcg_at_10", "full_hr_at_10")
_ABOUT = (
    "Each test item is ranked among 99 that its user has not met, or among all of those (full). "
    "The lead is in NDCG@10 and paired by seed; ∗ marks p < 0.05 in a two-sided t-test, after "  # noqa: RUF001
    "Holm's correction over the table."
)


def msdcr_comparison(results: Results) -> Reading:
    (first, *others), domains = results.whole, range(len(results.domains))
    judged = list(filter(results.is_judged, domains))
    claims = []
    for other in others if judged else ():
        leads = {results.domains[d]: _lead(first, other, d) for d in judged}
        evidence = "; ".join(f"{name} {text(lead)}" for name, lead in leads.items())
        sentence = f"{first.model} beats {other.model} in every domain."
        claims.append(Claim(sentence, all_gain([*leads.values()]), f"Test NDCG@10: {evidence}."))
    return Reading("MSDCR against other models", _caption(results), _numbers(results), claims)


def msdcr_ablation(results: Results) -> Reading:
    first, *others = results.whole
    claims = [
        Claim(
            f"{first.model} beats {other.model}.",
            all_gain([lead := _lead(first, other, None)]),
            f"Test NDCG@10 {text(lead)}, as a {MEAN}.",
        )
        for other in others
    ]
    return Reading("MSDCR without each of its parts", _caption(results), _numbers(results), claims)


def msdcr_sizes(results: Results) -> Reading:
    rows = [
        {"setting": own.arm.varied, "value": own.arm.point[own.arm.varied]} | _row(results, own, d)
        for own in results.arms
        if own.arm.varied
        for d in [*range(len(results.domains)), None]
    ]
    caption = "One setting changes at a time, at the rate that is best for the spec's own sizes."
    numbers = pd.DataFrame(rows, columns=None if rows else ["setting", "value", "model", "domain"])
    return Reading("MSDCR by width and number of aspects", caption, numbers)


def _caption(results: Results) -> str:
    return f"{tuning(results)} {_ABOUT}".strip()


def _lead(first: VariantResult, other: VariantResult, domain: int | None) -> pd.Series:
    return first.score(domain, RANKING.metric) - other.score(domain, RANKING.metric)


def _row(results: Results, own: VariantResult, domain: int | None) -> dict[str, Any]:
    row = {
        "model": own.model,
        "domain": MEAN if domain is None else results.domains[domain],
        "rate": own.rate,
        "seeds": len(own.trials),
        f"validation_{RANKING.metric}": own.score(domain, RANKING.metric, "validation").mean(),
    }
    for metric in METRICS:
        is_measured = own.arm.config["training.catalogue_users"] or "full" not in metric
        row |= summary(f"test_{metric}", own.score(domain, metric) if is_measured else _NONE)
    return row


_NONE = pd.Series(dtype=float)


def _numbers(results: Results) -> pd.DataFrame:
    """A row per domain and model. `lead` is the first model's, over the row's."""
    first, rows, tested = results.whole[0], [], []
    for domain in [*range(len(results.domains)), None]:
        for own in results.whole:
            lead = _NONE if own is first else _lead(first, own, domain)
            tested.append(lead if results.is_judged(domain) else _NONE)
            rows.append(_row(results, own, domain) | summary("lead", lead))
    return pd.DataFrame(rows).assign(p_holm=p_values(tested), star=np.abs(sides(tested)) > 0)
