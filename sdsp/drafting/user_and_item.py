"""Which columns are the user, and the item that a row's label is about."""

import pandas as pd

from sdsp.columns import parsing
from sdsp.columns.chunk import key_of, missing_columns
from sdsp.data.sources.time_column import PARTS
from sdsp.drafting import names
from sdsp.drafting.profile import Profile
from sdsp.drafting.role import Role
from sdsp.drafting.roles import FEWEST_IDS, Column
from sdsp.errors import InputError

_FEWEST_SHOWINGS = 20  # of several rows each, to tell what varies within one


def asked_columns(profile: Profile, item: str | None) -> tuple[str | None, str | None]:
    """The user and the item that `init` was given, as the log spells them."""
    table = profile.table
    taken = {
        "label": table.label,
        "domain": table.domain,
        "weight": table.weight,
        "split column": table.split_column,
    }
    spelled = {key_of(name): name for name in [*profile.unusable, *profile.sample]}
    found: dict[str, str] = {}
    for part, name in (("user", table.user), ("item", item or table.item)):
        if not name:
            continue
        for role, other in (taken | found).items():
            if other and key_of(other) == key_of(name):
                raise InputError(f"{name} cannot be both the {role} and the {part}.")
        if key_of(name) not in spelled:
            raise missing_columns([name], list(profile.sample), str(table.path), no_header=False)
        found[part] = spelled[key_of(name)]
        if why := profile.unusable.get(found[part]):
            raise InputError(f"{name} cannot be the {part}: {why}.")
    return found.get("user"), found.get("item")


def user_column(columns: list[Column], item: str | None) -> str | None:
    others = (column.name for column in columns if column.name != item)
    return next((name for name in others if names.is_id_of(name, names.USER)), None)


def item_column(
    profile: Profile,
    columns: list[Column],
    roles: dict[str, Role],
    user: str | None,
    time: str | None,
) -> str | None:
    """The candidate. Another item, such as the page being read, is one for a whole showing."""
    ids = [c for c in columns if roles[c.name].kind == "categorical" and c.name != user]
    many = [c for c in ids if c.distinct >= FEWEST_IDS and not names.is_request_id(c.name)]
    named = [
        c
        for c in ids
        if names.is_id_of(c.name, names.ITEM) or (c in many and names.may_be_item(c.name))
    ]
    if len(named) == 1:
        return named[0].name
    options = named or [column for column in many if names.is_id(column.name)]
    varies = _variation(profile, [column.name for column in options], user, time)
    if not named:  # then only the rows can vouch for one
        options = [column for column in options if varies.get(column.name, 0) > 0.5]

    def merit(column: Column) -> tuple[int, ...]:
        return (
            varies.get(column.name, 0) >= max(varies.values(), default=0) / 2,
            bool(profile.is_filled(column.name).mean() > 0.9),
            names.mentions(column.name, names.CANDIDATE),
            names.is_id_of(column.name, names.ITEM),
            column.distinct,
        )

    return max(options, key=merit).name if options else None


def _variation(
    profile: Profile, options: list[str], user: str | None, time: str | None
) -> dict[str, float]:
    """For each option, the share of showings whose rows differ in it. Empty if there are few."""
    keys = [[name] for name in profile.sample if names.is_request_id(name)]
    if user and time:
        keys.append([user, *([time] if time in profile.sample else time.split(PARTS))])
    if not (keys and options):
        return {}
    text = profile.sample.__getitem__
    if profile.is_sampled:  # an even sample seldom has two rows of one showing
        text = next(rows.chunk for rows in profile.read_again() if len(rows.chunk)).text
    spelled = {key_of(name): name for name in profile.sample}
    used = {*options, *(name for key in keys for name in key)}
    rows = pd.DataFrame({name: parsing.hashes(text(spelled[key_of(name)])) for name in used})
    groups = [rows[rows.duplicated(key, keep=False)].groupby(key) for key in keys]
    finest = max(groups, key=lambda own: own.ngroups)
    if finest.ngroups < _FEWEST_SHOWINGS:
        return {}
    return {name: float((finest[name].nunique() > 1).mean()) for name in options}


def crossed_columns(
    columns: list[Column], roles: dict[str, Role], pair: list[str], asked: list[str]
) -> list[str] | None:
    """The user and the item of `pair`. Where one is lacking, the feature with the most values."""
    ids = [
        column.name
        for column in sorted(columns, key=lambda column: -column.distinct)
        if roles[column.name].kind == "categorical"
        and (column.distinct >= FEWEST_IDS or column.name in asked)
    ]
    found = list(dict.fromkeys([*(name for name in pair if name in ids), *ids]))
    return found[:2] if len(found) > 1 else None
