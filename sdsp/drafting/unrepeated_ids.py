"""Ids that the rows to score would not have in common with the training rows."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk, key_of
from sdsp.config import Settings
from sdsp.data.splits.methods import FRACTIONS
from sdsp.drafting import names
from sdsp.drafting.leaks import FEWEST_ROWS
from sdsp.drafting.profile import Profile
from sdsp.drafting.role import Role
from sdsp.drafting.roles import FEWEST_IDS, Column

_ALMOST_NEVER = 0.02  # of held-out rows
# Sessions that straddle the cut of a short log make up more than that.
_SELDOM = 0.5


def unrepeated_ids(
    profile: Profile,
    columns: list[Column],
    roles: dict[str, Role],
    time: Settings | None,
    item: str | None,
    kept: Collection[str],
) -> dict[str, Role]:
    """The roles of those to leave out. `time` has data.time and its form, in a split by time."""
    spared = set(map(key_of, kept))
    ids = [
        column.name
        for column in columns
        if roles[column.name].kind == "categorical"
        and column.distinct >= FEWEST_IDS
        and key_of(column.name) not in spared
    ]
    requests = list(filter(names.is_request_id, ids))
    others = [name for name in ids if name not in requests]
    limits = dict.fromkeys(requests, _SELDOM) | dict.fromkeys(others, _ALMOST_NEVER)
    shares = _repeated(profile, limits, time) if time or profile.table.is_split_given else {}
    reasons = {
        name: f"an id that held-out rows seldom repeat: {share:.1%} have a value from training"
        for name, share in shares.items()
        if share < limits[name] and (name in requests or not _describes(name, item, profile))
    }
    # Any other split may put the rows of one request on both sides, as scoring never does.
    for name in (name for name in requests if not (time and name in shares)):
        reasons.setdefault(name, "by its name it is an id that later rows would not repeat")
    return {name: Role("left out", why) for name, why in reasons.items()}


def _describes(name: str, item: str | None, profile: Profile) -> bool:
    """An author or a campaign is as new as its items, and their recent rows can speak for it."""
    if names.mentions(name, names.ITEM_GROUP):
        return True
    if not item:
        return False
    rows = pd.DataFrame({own: profile.sample[own].indices for own in (item, name)})
    rows = rows[profile.is_filled(item) & rows.duplicated(item, keep=False)]
    return bool((rows.groupby(item)[name].nunique() == 1).mean() > 0.9)


def _repeated(
    profile: Profile, limits: dict[str, float], time: Settings | None
) -> dict[str, float]:
    """The share of each column's held-out values that training has, exact under its limit."""
    changes: dict[str, Any] = {}
    order, cut = profile.parts, 1.0
    if time:
        changes = {"split": "time", "time": time["data.time"]}
        changes["time_format"] = time["data.time_format"]
        sample = Chunk(pa.table(profile.sample))
        order = replace(profile.table, **changes).time_column.read(sample)
        later = order[order > np.nanmin(order, initial=np.inf)]
        if not len(later):
            return {}
        cut = max(np.nanquantile(order, FRACTIONS[0], method="higher"), later.min())
    held_out, seen = {}, {}
    for name in limits:
        values = parsing.hashes(profile.sample[name])
        late = pd.Index(values[(order >= cut) & profile.is_filled(name)])
        if len(late) >= FEWEST_ROWS:
            held_out[name], seen[name] = late, late.isin(values[order < cut])
    doubted = [name for name in seen if seen[name].mean() < limits[name]]
    if doubted and profile.is_sampled:  # the rows between the sampled ones may have the values
        for rows in profile.read_again(**changes):
            assert rows.order is not None
            for name in doubted:
                values = parsing.hashes(rows.chunk.text(name))
                seen[name] |= held_out[name].isin(values[rows.order < cut])
    return {name: float(own.mean()) for name, own in seen.items()}
