"""Values as people read them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from sdsp.config import Settings
from sdsp.render.blocks import TextTable

_SHORT_NAMES = {
    "selection.gamma": "γ",  # noqa: RUF001
    "training.learning_rate": "rate",
    "training.batch_size": "batch",
}


def score(value: float | None) -> str:
    return "undefined" if pd.isna(value) else f"{value:.4f}"


def setting_name(key: str) -> str:
    return _SHORT_NAMES.get(key, key.rpartition(".")[2])


def setting_value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).replace(" ", "")


def settings_line(params: Settings) -> str:
    return ", ".join(f"{setting_name(k)} {setting_value(v)}" for k, v in params.items())


def counts_line(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items() if count) or "no trials"


def matrix_table(corner: str, names: list[str], cell: Callable[[int, int], str]) -> TextTable:
    """A row and a column for each name, with an empty diagonal."""
    return [[corner, *names]] + [
        [name, *("" if row == column else cell(row, column) for column in range(len(names)))]
        for row, name in enumerate(names)
    ]


def printable(text: str) -> str:
    """Users' text without control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
