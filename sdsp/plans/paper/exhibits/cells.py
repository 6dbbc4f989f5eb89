"""Columns of numbers as the text of a table's cells. A missing value is an empty cell."""

import pandas as pd

STAR = "∗"  # noqa: RUF001
Columns = dict[str, pd.Series]  # by header


def formatted(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else format(value, form))


def with_interval(rows: pd.DataFrame, name: str, form: str = "z.4f") -> pd.Series:
    half = formatted(rows[f"{name}_high"] - rows[name], form.lstrip("+"))
    return formatted(rows[name], form) + half.map(lambda text: text and f" ± {text}")


def stars(rows: pd.DataFrame) -> pd.Series:
    return rows.star.map({True: STAR, False: ""})


def model_columns(rows: pd.DataFrame) -> Columns:
    rates, seeds = formatted(rows.rate, "g"), formatted(rows.seeds, "d")
    return {"Model": rows.model, "Rate": rates, "Seeds": seeds}
