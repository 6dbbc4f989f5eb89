"""`top`: a user's best items in a domain, by a saved ranking model."""

from pathlib import Path

import pandas as pd

from sdsp.api.load import load


def top(
    folder: str | Path,
    users: object,
    domain: str,
    k: int = 10,
    *,
    plan: str | None = None,
    plugin: str | Path | None = None,
) -> pd.DataFrame:
    """A row for each of the k best items that a user has not met, with its rank and score.

    Args:
        folder: of a training, a sweep or an oracle with data.task=ranking, or a model folder.
        users: one user's id, or a list. For a file of them, see `predict`.
        plan: which of the folder's plans.
        plugin: the file that defines its ranker, if that is your own.
    """
    return load(folder, plan=plan, plugin=plugin).top(users, domain, k)
