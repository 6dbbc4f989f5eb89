"""Tables 2 and 3 and Figure 4: models against each other."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sdsp.plans.paper.seeds import Claim, all_gain, p_values, sides, summary, text, verdict
from sdsp.plans.paper.variant_results import ALL_ROWS, Reading, Results, VariantResult
from sdsp.wording import listed

TOLERANCE = 0.003  # how far under a published AUC a rerun may land
_STARS = (
    "∗ marks a gain over {} in a two-sided t-test paired by seed, p < 0.05 after Holm's "  # noqa: RUF001
    "correction over the table."
)
_TUNING = "Each model's rate is the best on validation rows of {}, tried on the first seed."


def table2(results: Results) -> Reading:
    plain = [own for own in results.plain if own.trials]
    best = max(plain, key=_validation_objective, default=None)
    numbers = _numbers(results, dict.fromkeys(results.selecting, best))
    claims = [
        _gain_claim(
            own,
            best,
            f"{own.model} beats the baseline that is best on validation rows.",
            _lead(results, own),
        )
        for own in results.selecting
        if best
    ]
    stars = (
        _STARS.format(f"the baseline that is best on validation rows ({best.model})")
        if best
        else ""
    )
    caption = f"{tuning(results)} {stars}".strip()
    return Reading("Test scores of every model", caption, numbers, claims + _levels(results))


def table3(results: Results) -> Reading:
    baselines = {own: results.baseline_of(own) for own in results.selecting}
    claims = []
    gains: dict[str, tuple[str, pd.Series]] = {}  # by backbone
    for own, baseline in baselines.items():
        control = results.control_of(own)
        if baseline:
            claimed = _published_gain(results, own, baseline)
            sentence = f"{own.model} beats {baseline.model}."
            claims.append(_gain_claim(own, baseline, sentence, claimed))
            gains.setdefault(own.backbone, (baseline.model, own.score() - baseline.score()))
        if control and control is not baseline:
            sentence = f"{own.model} beats the same network without SDSP."
            claims.append(_gain_claim(own, control, sentence, np.nan))
    if "mmoe" in gains and len(gains) > 1:
        _, of_mmoe = gains.pop("mmoe")
        leads = {name: of_mmoe - gain for name, gain in gains.values()}
        evidence = "; ".join(f"less {name}'s: {text(lead)}" for name, lead in leads.items())
        claims.append(
            Claim("MMOE gains most.", all_gain([*leads.values()]), f"Its gain, {evidence}.")
        )
    caption = f"{tuning(results)} {_STARS.format('the baseline with the same backbone')}".strip()
    return Reading("Backbones with and without SDSP", caption, _numbers(results, baselines), claims)


def figure4(results: Results) -> Reading:
    controls = {own: results.control_of(own) for own in results.selecting}
    order = ["sdsp", "average", "random"]
    ranked = sorted(
        (a for a in results.whole if a.method in order), key=lambda a: order.index(a.method)
    )
    claims = [
        _gain_claim(better, worse, f"{better.model} beats {worse.model}.", np.nan)
        for better, worse in combinations(ranked, 2)
        if better.backbone == worse.backbone and better.method != worse.method
    ]
    caption = (
        "Random picks any domains at each round. Average measures the distance between mean "
        "representations. The same network without selection is our addition."
    )
    return Reading("Ablations", caption, _numbers(results, controls), claims)


def _validation_objective(result: VariantResult) -> float:
    return float(np.mean([trial.outcome.objective for trial in result.trials.values()]))


def tuning(results: Results) -> str:
    rates = results.plan.settings["reproduce.rates"]
    return _TUNING.format(listed([f"{rate:g}" for rate in rates])) if len(rates) > 1 else ""


def _numbers(results: Results, rivals: dict[VariantResult, VariantResult | None]) -> pd.DataFrame:
    """A row per model and domain, then per model over all rows."""
    rows, gains = [], []
    for own, d in _cells(results):
        rival, published = rivals.get(own), results.published
        control = results.control_of(own) if own.method != "none" else None
        gain = own.score(d) - rival.score(d) if rival else pd.Series(dtype=float)
        gains.append(gain if results.is_judged(d) else gain[:0])
        over_control = own.score(d) - control.score(d) if control else pd.Series(dtype=float)
        part = "" if d is None else f"/{results.domains[d]}"
        row: dict[str, Any] = {
            "model": own.model,
            "backbone": own.backbone,
            "method": own.method,
            "domain": ALL_ROWS if d is None else results.domains[d],
            **own.row(d),
            **summary("test_logloss", own.score(d, "logloss")),
            "against": rival and rival.model,
            **summary("gain", gain),
            **summary("gain_over_same_size", over_control),
            "published_auc": published.value(f"auc{part}", own.model),
            "published_logloss": published.value(f"logloss{part}", own.model),
            "published_comparable": published.comparable,
        }
        rows.append(row)
    return pd.DataFrame(rows).assign(p_holm=p_values(gains), star=sides(gains) > 0)


def _cells(results: Results) -> Iterator[tuple[VariantResult, int | None]]:
    for own in results.whole:
        for domain in [*range(len(results.domains)), None]:
            yield own, domain


def _published_gain(results: Results, own: VariantResult, rival: VariantResult) -> float:
    published = results.published
    return published.to_match("auc", own.model) - published.to_match("auc", rival.model)


def _lead(results: Results, own: VariantResult) -> float:
    """The published gain over the paper's own best baseline."""
    gains = [_published_gain(results, own, a) for a in results.plain]
    return float(pd.Series(gains, dtype=float).min())


def _gain_claim(own: VariantResult, rival: VariantResult, sentence: str, claimed: float) -> Claim:
    gain = own.score() - rival.score()
    published = f"; published {claimed:+.4f}" if np.isfinite(claimed) else ""
    evidence = f"Test AUC {text(gain)} against {rival.model}, over {gain.count()} seeds{published}."
    return Claim(sentence, all_gain([gain], claimed), evidence)


def _levels(results: Results) -> list[Claim]:
    """Whether the published AUCs themselves come out."""
    claims = []
    for who, models in (("baseline", results.plain), ("SDSP model", results.selecting)):
        gaps = {
            own.model: own.score() - published
            for own in models
            if np.isfinite(published := results.published.to_match("auc", own.model))
        }
        if not gaps:
            continue
        short = [name for name, gap in gaps.items() if not gap.mean() >= -TOLERANCE]
        shown = short or [min(gaps, key=lambda name: gaps[name].mean())]
        evidence = "; ".join(f"{name} {text(gaps[name])}" for name in shown)
        claims.append(
            Claim(
                f"Each {who} reaches its published AUC, less {TOLERANCE}.",
                verdict(not short, (sides([*gaps.values()], -TOLERANCE) < 0).any()),
                f"{'Short' if short else 'The lowest'}, against the published value: {evidence}.",
            )
        )
    return claims
