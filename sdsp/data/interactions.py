"""Which rows count in a ranking task, and which of a user's rows train."""

from collections import Counter

import numpy as np
import pandas as pd

from sdsp.data.splits import uniform_by_user

_EDGES = [0.7, 0.8]
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _joint(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(first * _MIXER + second))


def first_positives(rows: dict[str, np.ndarray], dropped: Counter[str]) -> np.ndarray:
    """Whether each row is positive, and the earliest such of its user and item in its domain."""
    kept = rows["labels"] > 0
    dropped["that are not positive"] += int((~kept).sum())
    order = np.flatnonzero(kept)
    if "order" in rows:
        order = order[rows["order"][order].argsort(kind="stable")]
    pairs = _joint(_joint(rows["users"], rows["items"]), rows["domains"])
    repeats = order[pd.Series(pairs[order]).duplicated().to_numpy()]
    dropped["that repeat a user and an item"] += len(repeats)
    kept[repeats] = False
    return np.asarray(kept)


def in_every_domain(users: np.ndarray, domains: np.ndarray, count: int) -> np.ndarray:
    return np.asarray(pd.Series(domains).groupby(users).transform("nunique") == count)


def within_user_split(rows: dict[str, np.ndarray], seed: int) -> np.ndarray:
    """7:1:2 of each user's rows in each domain, by time if there is one. The first always trains.

    Shares are rounded at random, so they hold over many users with few rows each. Users, items
    and domains are hashes, and so the order of the rows plays no part.
    """
    owners = _joint(rows["users"], rows["domains"])
    drawn = uniform_by_user(_joint(owners, rows["items"]), seed, "order")
    order = np.lexsort([drawn, *([rows["order"]] if "order" in rows else []), owners])
    owners = owners[order]
    starts, ends = (owners.searchsorted(owners, side) for side in ("left", "right"))
    place = np.arange(len(owners)) - starts
    share = (place + uniform_by_user(owners, seed, "rounding")) / (ends - starts)
    splits = np.empty(len(order), np.int8)
    splits[order] = np.digitize(share, _EDGES) * (place > 0)
    return splits
