"""Values as people read them."""

from typing import Any

import pandas as pd

from sdsp.config import Settings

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


def printable(text: str) -> str:
    """Users' text without control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
