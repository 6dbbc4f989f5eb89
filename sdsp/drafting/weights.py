"""The column that says how many rows each row stands for."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sdsp.columns import parsing
from sdsp.columns.chunk import key_of, name_and_type
from sdsp.data.sources.table import TableSource
from sdsp.drafting import names
from sdsp.drafting.leaks import FEWEST_ROWS, TELLING_AUC, Labels
from sdsp.drafting.profile import Profile, profile_of
from sdsp.errors import InputError
from sdsp.stats.auc import auc

_MOST_UNWEIGHTED = 0.1  # of a label's rows. A column that is empty on more is an outcome
_BY_CHANCE = 1e-6


def weighted_profile(table: TableSource) -> Profile:
    """With any column of weights as data.weight. Only one with a vague name takes a second pass."""
    headers = [
        [name_and_type(own.name)[0] for own in header if not pa.types.is_nested(own.type)]
        for header in table.headers()
    ]
    common = set.intersection(*(set(map(key_of, header)) for header in headers))
    named = (n for n in _free(table, headers[0]) if key_of(n) in common and names.is_row_weight(n))
    profile = profile_of(replace(table, weight=next(named, None)))
    if (found := _weight_column(profile)) == profile.table.weight:
        return profile
    return profile_of(replace(profile.table, weight=found))


def _free(table: TableSource, columns: Iterable[str]) -> list[str]:
    """A column that the user has given another role keeps that."""
    taken = set(map(key_of, [table.domain, table.label, *table.feature_names]))
    return [name for name in columns if key_of(name) not in taken]


def _weight_column(profile: Profile) -> str | None:
    free = _free(profile.table, profile.sample)
    found = [name for name in free if names.is_row_weight(name)] or [
        name for name in free if names.may_be_row_weight(name) and _follows_label(name, profile)
    ]
    if len(found) > 1:
        raise InputError(f"{' and '.join(found)} look like row weights. Choose one with --weight.")
    return next(iter(found), None)


def _follows_label(name: str, profile: Profile) -> bool:
    text = profile.sample[name]
    values = parsing.each_row(text, profile.numbers(name).values)
    by_label = np.bincount(profile.labels, ~(values > 0)) / np.bincount(profile.labels).clip(min=1)
    if by_label.max() > _MOST_UNWEIGHTED:
        return False
    return any(_differs_by_label(values, own) for own in profile.by_domain.values())


def _differs_by_label(column: np.ndarray, labels: Labels) -> bool:
    """Whether it differs as after sampling by label, far more than a feature would."""
    usable = column[labels.rows] > 0
    values, positive = column[labels.rows][usable], labels.values[usable] > 0
    if (separation := auc(positive, values)) is None:
        return False
    if labels.rarer >= FEWEST_ROWS and max(separation, 1 - separation) >= TELLING_AUC:
        return True
    for own in (positive, ~positive):  # one label was kept whole, so its rows all weigh the same
        is_usual = values == np.quantile(values[own], 0.5, method="nearest")
        by_chance = min(is_usual.mean() ** own.sum(), (~own).mean() ** (~is_usual).sum())
        if is_usual[own].mean() >= 0.99 > is_usual[~own].mean() + 0.05 and by_chance < _BY_CHANCE:
            return True
    return False
