"""Which rows count in a ranking task, and which of a user's rows train."""

from collections import Counter

import numpy as np
import pandas as pd

from sdsp.arrays import joint_hash
from sdsp.data.dataset import SPLITS, Split
from sdsp.data.preparation import RowArrays
from sdsp.data.splits.methods import uniform_by_user
from sdsp.tasks.ranking.catalogue import NEGATIVES

_EDGES = [0.7, 0.8]
_MOST_NAMED = 5


def first_positives(rows: RowArrays, dropped: Counter[str]) -> np.ndarray:
    """Whether each row is positive, and the earliest such of its user and item in its domain."""
    kept = rows["labels"] > 0
    dropped["that are not positive"] += int((~kept).sum())
    order = np.flatnonzero(kept)
    if "order" in rows:
        order = order[rows["order"][order].argsort(kind="stable")]
    pairs = joint_hash(joint_hash(rows["users"], rows["items"]), rows["domains"])
    repeats = order[pd.Series(pairs[order]).duplicated().to_numpy()]
    dropped["that repeat a user and an item"] += len(repeats)
    kept[repeats] = False
    return np.asarray(kept)


def domains_per_user(users: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """For each row, how many domains its user is in."""
    return np.asarray(pd.Series(domains).groupby(users).transform("nunique"))


def within_user_split(rows: RowArrays, seed: int) -> np.ndarray:
    """7:1:2 of each user's rows in each domain, by time if there is one. The first always trains.

    Shares are rounded at random, so they hold over many users with few rows each. Users, items
    and domains are hashes, and so the order of the rows plays no part.
    """
    owners = joint_hash(rows["users"], rows["domains"])
    drawn = uniform_by_user(joint_hash(owners, rows["items"]), seed, "order")
    order = np.lexsort([drawn, *([rows["order"]] if "order" in rows else []), owners])
    owners = owners[order]
    starts, ends = (owners.searchsorted(owners, side) for side in ("left", "right"))
    place = np.arange(len(owners)) - starts
    share = (place + uniform_by_user(owners, seed, "rounding")) / (ends - starts)
    splits = np.empty(len(order), np.int8)
    splits[order] = np.digitize(share, _EDGES) * (place > 0)
    return splits


def unseen_items(users: np.ndarray, items: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """For each row, how many items of its domain its user has not met. No row repeats a pair."""
    rows = pd.Series(items)
    return np.asarray(
        rows.groupby(domains).transform("nunique")
        - rows.groupby([domains, users]).transform("size")
    )


def caveats(splits: dict[str, Split], names: list[str]) -> list[str]:
    """What a reader must know of the data before trusting a ranking's scores."""
    each = [splits[name].rows for name in SPLITS]
    users, items = np.concatenate([rows.ids for rows in each]).T
    domains = np.concatenate([np.repeat(np.arange(len(names)), rows.counts) for rows in each])
    tests = slice(len(users) - len(each[-1].ids), None)
    few = domains[tests][unseen_items(users, items, domains)[tests] < NEGATIVES]
    shares = np.bincount(few, minlength=len(names)) / each[-1].counts.clip(min=1)
    shared = np.bincount(domains, domains_per_user(users, domains) > 1)
    flaws = {
        f"Users with under {NEGATIVES} unseen items are ranked among fewer, which raises every "
        "model's scores. Their share of the test rows is": [
            f"{shares[d]:.1%} in {names[d]}" for d in np.argsort(-shares) if shares[d]
        ],
        "Check how the user ids are spelled, since these domains share no user with another:": [
            name for name, rows in zip(names, shared, strict=True) if not rows
        ],
    }
    return [
        f"{flaw} {', '.join(cases[:_MOST_NAMED])}{' and so on' * (len(cases) > _MOST_NAMED)}."
        for flaw, cases in flaws.items()
        if cases
    ]
