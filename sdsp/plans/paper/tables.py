"""The paper's tables as text. The first row is the header."""

from collections.abc import Callable

import pandas as pd

from sdsp.plans.paper.result import ExhibitResult
from sdsp.protocols.task import label_of
from sdsp.render.blocks import TextTable
from sdsp.render.text import printable

STAR = "∗"  # noqa: RUF001
_MOST_DOMAIN_COLUMNS = 8
_RANKING_COLUMNS = ("ndcg_at_10", "hr_at_10", "full_ndcg_at_10")
Columns = dict[str, pd.Series]


def table_of(result: ExhibitResult) -> TextTable:
    """Empty for a figure."""
    builders: dict[str, Callable[[ExhibitResult], Columns]] = {
        "table1": _data,
        "table2": _scores,
        "table3": _gains,
        "table4": _times,
        "table6": _sizes,
        "msdcr-comparison": _rankings,
        "msdcr-ablation": _rankings,
    }
    if result.shows not in builders:
        return []
    columns = {name: list(cells) for name, cells in builders[result.shows](result).items()}
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return [list(map(printable, row)) for row in zip(*filled, strict=True)]


def claims_table(result: ExhibitResult) -> TextTable:
    rows = [list(map(printable, row)) for row in result.claims.itertuples(index=False)]
    return [["The paper's claim", "Verdict", "Evidence"], *rows] if rows else []


def _plain(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else format(value, form))


def _ranged(rows: pd.DataFrame, name: str, form: str = "z.4f") -> pd.Series:
    half = _plain(rows[f"{name}_high"] - rows[name], form.lstrip("+"))
    return _plain(rows[name], form) + half.map(lambda text: text and f" ± {text}")


def _data(result: ExhibitResult) -> Columns:
    rows, published = result.numbers, result.results.published
    if published.name:
        theirs = (
            rows.tail(1).filter(like="published_").rename(columns=lambda n: n.partition("_")[2])
        )
        rows = pd.concat([rows, theirs.assign(domain=published.label)])
    counts = ("users", "items", "training_rows", "validation_rows", "test_rows")
    return (
        {"Domain": rows.domain}
        | {name.replace("_", " ").capitalize(): _plain(rows[name], ",.0f") for name in counts}
        | {"Positive": _plain(rows.positive_share, ".1%")}
    )


def _aucs(result: ExhibitResult) -> tuple[pd.DataFrame, Columns]:
    """The numbers over all rows, and the columns that Tables 2 and 3 share."""

    def starred(rows: pd.DataFrame, cells: pd.Series) -> pd.Series:
        return cells + rows.star.map({True: STAR, False: ""})

    names = result.plan.data.domains
    *domains, whole = (result.numbers[d :: len(names) + 1] for d in range(len(names) + 1))
    columns = {
        "Model": whole.model,
        "Rate": _plain(whole.rate, "g"),
        "Seeds": _plain(whole.seeds, "d"),
    }
    if len(names) <= _MOST_DOMAIN_COLUMNS:
        for name, rows in zip(names, domains, strict=True):
            columns[f"AUC, {name}"] = starred(rows, _plain(rows.test_auc, ".4f"))
    return whole, columns | {"AUC": starred(whole, _ranged(whole, "test_auc"))}


def _scores(result: ExhibitResult) -> Columns:
    (whole, columns), label = _aucs(result), result.results.published.label
    return columns | {
        f"AUC as {label}": _plain(whole.published_auc, ".4f"),
        "Log loss": _ranged(whole, "test_logloss"),
        f"Log loss as {label}": _plain(whole.published_logloss, ".4f"),
    }


def _gains(result: ExhibitResult) -> Columns:
    (whole, columns), label = _aucs(result), result.results.published.label
    return columns | {
        f"AUC as {label}": _plain(whole.published_auc, ".4f"),
        "Gain over baseline": _ranged(whole, "gain", "+z.4f"),
        "Gain over same size": _ranged(whole, "gain_over_same_size", "+z.4f"),
    }


def _rankings(result: ExhibitResult) -> Columns:
    rows = result.numbers
    stars = rows.star.map({True: STAR, False: ""})
    return (
        {"Domain": rows.domain, "Model": rows.model, "Rate": _plain(rows.rate, "g")}
        | {"Seeds": _plain(rows.seeds, "d")}
        | {label_of(name): _ranged(rows, f"test_{name}") for name in _RANKING_COLUMNS}
        | {f"Lead of {rows.model.iloc[0]}": _ranged(rows, "lead", "+z.4f") + stars}
    )


def _times(result: ExhibitResult) -> Columns:
    rows = result.numbers
    return {
        "Model": rows.model,
        "Milliseconds": _ranged(rows, "milliseconds", ".2f"),
        "Over baseline": _ranged(rows, "increase", "+z.2f"),
        "Over same size": _ranged(rows, "increase_over_same_size", "+z.2f"),
        "As published (another machine)": _plain(rows.published_milliseconds, ".2f"),
    }


def _sizes(result: ExhibitResult) -> Columns:
    rows, label = result.numbers, result.results.published.label
    return {
        "Model": rows.model,
        "Total": _plain(rows.total, ",.0f"),
        f"Total as {label}": _plain(rows.published_total, ",.0f"),
        "Besides embeddings": _plain(rows.besides_embeddings, ",.0f"),
        f"Besides embeddings, from {label}": _plain(rows.published_besides_embeddings, ",.0f"),
        "Over baseline": _plain(rows.increase, "+,.0f"),
    }
