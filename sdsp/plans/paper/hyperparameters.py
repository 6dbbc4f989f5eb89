"""Figure 3: test AUC as one setting changes."""

from collections.abc import Iterator

import pandas as pd

from sdsp.plans.paper.comparisons import TOLERANCE
from sdsp.plans.paper.seeds import Claim, all_gain, sides, summary, text, verdict
from sdsp.plans.paper.variant_results import Reading, Results, VariantResult

GAMMA = "selection.gamma"
# Where the paper finds its best value to be.
_BEST = {GAMMA: 1e-4, "training.batch_size": 4096, "selection.prototypes": 10}


def figure3(results: Results) -> Reading:
    whole = {own.model: own for own in results.whole}
    rows = [
        {
            "model": own.model,
            "backbone": own.backbone,
            "method": own.method,
            "setting": own.arm.varied,
            "value": own.arm.point.get(own.arm.varied or ""),
            "detach": own.arm.point.get("selection.detach"),
            "is_default": own.arm.config == whole[own.model].arm.config,
            **own.row(),
            **summary("gain_over_default", own.score() - whole[own.model].score()),
            "seeds_collapsed": sum(bool(trial.collapsed) for trial in own.trials.values()),
            "published_auc": results.published.to_match(
                "auc", own.model if own in whole.values() else ""
            ),
        }
        for own in results.arms
    ]
    caption = "One setting changes at a time. The paper prints no curve's values: these are ours."
    varied = {own.arm.varied for own in results.arms}
    if varied & {"training.batch_size", "selection.prototypes"}:
        caption += " Nor does it give its batch and prototype grids."
    if GAMMA in varied:
        caption += (
            " The released code detaches the prototypes from the backbone, and Eq. 12 does not, "
            "so γ is drawn both ways."  # noqa: RUF001
        )
    claims = [claim for own in results.selecting for claim in _claims(results, own)]
    numbers = pd.DataFrame(rows).assign(
        value=pd.Series([row["value"] for row in rows], dtype=object)
    )
    return Reading("Hyperparameters", caption, numbers, claims)


def _curve(results: Results, model: VariantResult, key: str) -> dict[object, pd.Series]:
    """As released, so detached."""
    return {
        own.arm.point[key]: own.score()
        for own in results.arms
        if (own.model, own.arm.varied) == (model.model, key)
        and isinstance(own.arm.point[key], int | float)
        and own.arm.point.get("selection.detach", True)
    }


def _claims(results: Results, own: VariantResult) -> Iterator[Claim]:
    for key, best in _BEST.items():
        curve = _curve(results, own, key)
        if best in curve and (leads := {v: curve[best] - s for v, s in curve.items() if v != best}):
            sentence = f"{own.model} is best at {key} {best:g}."
            yield Claim(sentence, all_gain([*leads.values()]), _each("Its lead over", leads))
    baseline, curve = results.baseline_of(own), _curve(results, own, GAMMA)
    if baseline and curve:
        gains = {value: score - baseline.score() for value, score in curve.items()}
        sentence = f"{own.model} beats its backbone at every {GAMMA}."
        yield Claim(sentence, all_gain([*gains.values()]), _each("Its gain at", gains))
    if len(curve := _curve(results, own, "model.experts")) > 1:
        fewest, *more = curve
        changes = {count: curve[count] - curve[fewest] for count in more}
        upper, lower = (sides([*changes.values()], bar) for bar in (TOLERANCE, -TOLERANCE))
        yield Claim(
            f"{own.model} hardly depends on the number of experts (within {TOLERANCE}).",
            verdict(((upper < 0) & (lower > 0)).all(), ((upper > 0) | (lower < 0)).any()),
            _each(f"The change from {fewest} to", changes),
        )


def _each(lead_in: str, samples: dict[object, pd.Series]) -> str:
    return f"{lead_in} {'; '.join(f'{value:g}: {text(own)}' for value, own in samples.items())}."
