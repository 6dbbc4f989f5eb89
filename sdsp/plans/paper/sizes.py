"""Tables 1, 4 and 6: the sizes of the data and the models, and the time to score."""

import numpy as np
import pandas as pd

from sdsp.plans.paper.seeds import Claim, half_width, sides, summary, verdict
from sdsp.plans.paper.variant_results import ALL_ROWS, Reading, Results
from sdsp.wording import count_of, listed

_ROUNDING = 10  # parameters: the paper prints thousands to two places


def table1(results: Results) -> Reading:
    published, first = results.published, results.plan.facts[0]
    numbers = pd.DataFrame(results.plan.facts).drop(columns=["user_column", "item_column"])
    numbers = numbers.rename(columns={"train_rows": "training_rows"}).fillna({"domain": ALL_ROWS})
    claims = []
    for quantity in ("users", "items", "training_rows"):
        ours, theirs = numbers[quantity].iloc[-1], published.value(quantity)
        numbers.loc[numbers.index[-1], f"published_{quantity}"] = theirs
        if published.comparable and pd.notna(ours):
            sentence = f"The data has {theirs:,.0f} {quantity.replace('_', ' ')}."
            near = abs(ours / theirs - 1) < 0.01  # a few occur only in held-out rows
            claims.append(Claim(sentence, verdict(near, not near), f"Training rows have {ours:,}."))
    columns = [
        f"{kind}s by the column {first[f'{kind}_column']}"
        for kind in ("user", "item")
        if first[f"{kind}_column"]
    ]
    caption = f"Counted over training rows: {listed(columns)}." if columns else ""
    return Reading(
        "The data", caption, numbers.assign(published_comparable=published.comparable), claims
    )


def table4(results: Results) -> Reading:
    facts, published = pd.DataFrame(results.plan.facts), results.published
    times = {model: own.set_index("seed").milliseconds for model, own in facts.groupby("model")}
    rows, claims = [], []
    for own in results.whole:
        row = {"model": own.model, "seeds": len(times[own.model])} | summary(
            "milliseconds", times[own.model]
        )
        rivals = {
            "increase": results.baseline_of(own),
            "increase_over_same_size": results.control_of(own),
        }
        for name, rival in rivals.items():
            added = (
                times[own.model] - times[rival.model] if rival and own.method != "none" else None
            )
            row |= summary(name, pd.Series(added, dtype=float))
        rows.append(row | {"published_milliseconds": published.value("milliseconds", own.model)})
        if own.method != "none" and (plain := rivals["increase"]):
            theirs = [published.value("milliseconds", a.model) for a in (own, plain)]
            claims += _overhead(
                own.model, times[own.model] / times[plain.model], theirs[0] / theirs[1]
            )
    threads = count_of(results.plan.settings["resources.cpus"], "CPU thread")
    caption = (
        f"Milliseconds to score {facts.rows[0]:,} rows of all domains, on {threads}, with "
        "untrained weights and every SDSP domain masking one other."
    )
    if published.name:
        caption += " The published times are from another machine, so only their ratios compare."
    return Reading("Time to score a batch", caption, pd.DataFrame(rows), claims)


def _overhead(model: str, ratio: pd.Series, published: float) -> list[Claim]:
    if np.isnan(published):
        return []
    (side,) = sides([ratio], published)
    evidence = f"{ratio.mean() - 1:+.0%} ± {half_width(ratio):.0%}; published {published - 1:+.0%}."
    sentence = f"{model} adds no more to its baseline's time than was published."
    return [Claim(sentence, verdict(side < 0, side > 0), evidence)]


def table6(results: Results) -> Reading:
    numbers, published = pd.DataFrame(results.plan.facts).set_index("model"), results.published
    numbers["besides_embeddings"] = numbers.backbone + numbers.prototypes
    numbers["total"] = numbers.embeddings + numbers.besides_embeddings
    numbers["increase"] = pd.Series(
        {
            own.model: numbers.total[own.model] - numbers.total[plain.model]
            for own in results.selecting
            if (plain := results.baseline_of(own))
        },
        dtype=float,
    )
    theirs = numbers.index.map(lambda model: 1000 * published.value("thousand_parameters", model))
    numbers["published_total"] = theirs.to_numpy().round()
    numbers["published_besides_embeddings"] = numbers.published_total - published.value(
        "embedding_parameters"
    )
    gaps = (numbers.besides_embeddings - numbers.published_besides_embeddings).dropna()
    claims = []
    if published.comparable and len(gaps):
        other = [f"{model} {gap:+,.0f}" for model, gap in gaps.items() if abs(gap) > _ROUNDING]
        evidence = f"{len(gaps) - len(other)} of {len(gaps)} agree to within {_ROUNDING} parameters"
        evidence += f". Not {listed(other)}." if other else "."
        sentence = "The models have the published sizes, embeddings aside."
        claims.append(Claim(sentence, verdict(not other, other), evidence))
    caption = (
        "Embeddings cover the ids of the training rows, and one unseen id for each feature. The "
        "paper's cover the ids of all rows. Prototypes are used in training only."
    )
    numbers = numbers.reset_index().assign(published_comparable=published.comparable)
    return Reading("Parameters", caption, numbers, claims)
