"""Which ids of a dated log get a history, and which lists are sequences of its items."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from sdsp.columns.chunk import Chunk
from sdsp.columns.lists import Items
from sdsp.config import Settings
from sdsp.data.splits.units import is_in_order
from sdsp.drafting import names
from sdsp.drafting.profile import Profile
from sdsp.drafting.role import Role
from sdsp.drafting.roles import Column

_MANY_VALUES, _MOST_FURTHER_IDS = 100, 2
_CELLS_TO_JUDGE = 2_000


def ids_with_history(
    profile: Profile, columns: list[Column], roles: dict[str, Role], pair: list[str]
) -> list[str]:
    """The user and the item, and the largest other ids that nearly every row has."""
    ids = [column for column in columns if roles[column.name].kind == "categorical"]
    further = [
        column
        for column in ids
        if column.name not in pair
        and column.distinct >= _MANY_VALUES
        and (names.is_id(column.name) or len(pair) < 2)
        and profile.is_filled(column.name).mean() > 0.9
    ]
    further.sort(key=lambda own: (not names.mentions(own.name, names.ITEM_GROUP), -own.distinct))
    found = [name for name in pair if roles[name].kind == "categorical"]
    return found + [column.name for column in further[:_MOST_FURTHER_IDS]]


def is_in_order_of_time(profile: Profile, time: Settings) -> bool:
    """Whether the held-out rows of a given split follow its training rows."""
    form = {"time": time["data.time"], "time_format": time["data.time_format"]}
    times = replace(profile.table, **form).time_column.read(Chunk(pa.table(profile.sample)))
    return is_in_order(times, profile.parts.clip(max=1))


def sequences_of(item: str, profile: Profile, roles: dict[str, Role]) -> dict[str, Role]:
    """New roles for the lists that, by their name and their values, hold such items."""
    found = {}
    for name, role in roles.items():
        is_drafted_list = role.kind == "multi_valued" and role.note != "as given"
        if is_drafted_list and names.mentions(name, f"{names.HISTORY}|({names.ITEM})s?"):
            form = role.option if isinstance(role.option, dict) else {"separator": role.option}
            cells = profile.sample[name].dictionary[:_CELLS_TO_JUDGE]
            items = Items.of(cells, [form["separator"]])
            items = items.with_weights() if form.get("weighted") else items
            values = items.without([form.get("padding") or ""]).text.dictionary_decode()
            if (pc.mean(pc.is_in(values, profile.sample[item].dictionary)).as_py() or 0) > 0.8:
                note = f"{role.note}; a sequence of {item}"
                found[name] = Role(role.kind, note, form | {"items_of": item})
    return found
