"""A first spec for a log, with the reasons for it."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from sdsp.columns.chunk import key_of
from sdsp.config import Settings
from sdsp.data.files.reading import Reader
from sdsp.data.splits.by_column import how_validation_is_cut, spells_a_split
from sdsp.drafting.event_time import time_settings
from sdsp.drafting.history import ids_with_history, is_in_order_of_time, sequences_of
from sdsp.drafting.profile import Profile
from sdsp.drafting.role import Role
from sdsp.drafting.roles import Column, roles_of
from sdsp.drafting.training import training_for, with_history
from sdsp.drafting.unrepeated_ids import unrepeated_ids
from sdsp.drafting.user_and_item import asked_columns, crossed_columns, item_column, user_column
from sdsp.errors import InputError
from sdsp.features.feature import kinds_with_keys
from sdsp.history.settings import NEVER
from sdsp.spec.documents import parse_yaml
from sdsp.wording import count_of, listed

_ROWS_FOR_MIN_COUNT = 20_000
_MOST_DOMAINS_LISTED = 30


@dataclass(frozen=True)
class Draft:
    path: Path
    settings: Settings  # dotted keys, with the search space
    roles: dict[str, Role]
    domains: pd.DataFrame
    dropped: dict[str, int]
    notes: list[str]

    @property
    def columns(self) -> pd.DataFrame:
        rows = [(name, role.kind, role.note) for name, role in self.roles.items()]
        return pd.DataFrame(rows, columns=["column", "role", "note"]).set_index("column")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "spec": str(self.path),
            "rows": int(self.domains.rows.sum()),
            "domains": self.domains.to_dict("index"),
            **{kind: self._named(kind) for kind in kinds_with_keys()},
            "left_out": {name: self.roles[name].note for name in self._named("left out")},
            "weight": self.settings.get("data.weight"),
            "split": self.settings["data.split"],
            "dropped": self.dropped,
            "notes": self.notes,
        }

    def text(self) -> str:
        sizes = [f"{n}: {r:,} rows, {p:.1%} positive" for n, r, p in self.domains.itertuples()]
        more = ["and more"] * (len(sizes) > _MOST_DOMAINS_LISTED)
        lines = [_comment(line) for line in [*self.notes, "", *sizes[:_MOST_DOMAINS_LISTED], *more]]
        for section in dict.fromkeys(key.partition(".")[0] for key in self.settings):
            lines += ["", f"{section}:"]
            own = {
                k.partition(".")[2]: v for k, v in self.settings.items() if k.startswith(section)
            }
            space = {k.removeprefix("space."): v for k, v in own.items() if k.startswith("space.")}
            lines += [f"  {k}: {_yaml(v)}" for k, v in own.items() if not k.startswith("space.")]
            lines += ["  space:"] * bool(space) + [f"    {k}: {_yaml(v)}" for k, v in space.items()]
            lines += self._feature_lines() if section == "data" else []
        return "\n".join([*lines, ""])

    def _named(self, kind: str) -> list[str]:
        return [name for name, role in self.roles.items() if role.kind == kind]

    def _feature_lines(self) -> list[str]:
        lines = []
        for kind in filter(self._named, kinds_with_keys()):
            lines.append(f"  {kind}:")
            for name, role in ((name, self.roles[name]) for name in self._named(kind)):
                column = _yaml(name)
                entry = f"- {column}" if role.option is None else f"{column}: {_yaml(role.option)}"
                lines.append(f"    {entry}  {_comment(role.note)}")
        left_out = [f"  {name}: {self.roles[name].note}" for name in self._named("left out")]
        return lines + [f"  {_comment(line)}" for line in ["Left out:"] * bool(left_out) + left_out]


def draft_of(profile: Profile, given: Settings, path: Path, item: str | None = None) -> Draft:
    table = profile.table
    reserved = {key_of(table.domain), key_of(table.label)}
    columns = [Column(name, profile) for name in profile.sample if key_of(name) not in reserved]
    user, item = asked_columns(profile, item)
    asked = [name for name in (user, item) if name]
    roles = roles_of(profile, columns, asked)
    time, time_notes = _time(profile, given, asked)
    by_time = bool(time) and not table.is_split_given
    user = user or user_column(columns, item)
    item = item or item_column(profile, columns, roles, user, time.get("data.time"))
    pair = [name for name in (user, item) if name]
    kept = [*pair, *table.feature_names, *table.per_domain, *table.monthly]
    kept += given.get("model.cross_fields") or []
    roles |= unrepeated_ids(profile, columns, roles, time if by_time else None, item, kept)
    if not any(role.kind in kinds_with_keys() for role in roles.values()):
        reasons = "".join(f" {name}: {role.note}." for name, role in roles.items())
        raise InputError(
            f"No column is left to be a feature.{reasons} Name some in data.categorical."
        )
    is_dated = by_time or bool(time and is_in_order_of_time(profile, time))
    if time and not is_dated:
        time_notes.append(
            "No history is drafted, since the held-out rows do not follow training's."
        )
    history = given.get("data.history", ids_with_history(profile, columns, roles, pair) * is_dated)
    if item and roles[item].kind == "categorical":
        roles |= sequences_of(item, profile, roles)
    found = {
        **{f"data.{key}": value for key, value in _format_of(table.readers).items()},
        "data.positive_above": table.positive_above,
        "data.weight": table.weight,
        "data.user": user,
        "data.item": item if history else None,
        "data.split": "time" if by_time else table.split,
        "data.split_column": table.split_column,
        **time,
        "data.history": history or None,
        "data.refresh": NEVER if history else None,
        "data.min_count": 2 if profile.rows >= _ROWS_FOR_MIN_COUNT else None,
    }
    crossed = crossed_columns(columns, roles, pair, asked)
    training = training_for(profile.rows, len(profile.domains), crossed, table.has_ratings)
    training = with_history(training) if history else training
    # A plain value that the user gives is not searched.
    chosen = {k: v for k, v in (found | training).items() if v is not None}
    first = {key: given[key] for key in ("data.source", "data.path", "data.domain", "data.label")}
    settings = (
        first
        | {k: v for k, v in chosen.items() if k.removeprefix("search.space.") not in given}
        | {key: value for key, value in given.items() if (key, value) != ("data.split", "auto")}
    )
    if table.joins:
        forms = (_format_of(table.side_readers(join)) for join in table.joins)
        settings["data.joins"] = [
            vars(join) | {"file": form or None}
            for join, form in zip(table.joins, forms, strict=True)
        ]
    settings = {
        k: v for k, v in settings.items() if k.removeprefix("data.") not in kinds_with_keys()
    }
    notes = _notes(profile, settings, given, [*time_notes, *_id_notes(user, item)])
    return Draft(path, settings, roles, profile.domains, profile.dropped, notes)


def _time(profile: Profile, given: Settings, ids: list[str]) -> tuple[Settings, list[str]]:
    """The settings of the rows' time, and any note on why there are none."""
    table = profile.table
    if not table.is_split_given and given.get("data.split", "auto") not in ("auto", "time"):
        return {}, []
    try:
        return time_settings(profile, ids), []
    except InputError as error:
        if table.time or not table.is_split_given:
            raise
        return {}, [f"data.time is not set, which this split can do without. {error}"]


def _format_of(readers: list[Reader]) -> dict[str, Any]:
    """What all these files have in common, beyond a plain CSV file."""
    first, *others = [reader.form.unusual() for reader in readers if reader.form] or [{}]
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}


def _id_notes(user: str | None, item: str | None) -> list[str]:
    return [
        f"The user is {user}. --user names another column."
        if user
        else "No column looks like the user. Name it with --user, for grouped AUC and right "
        "intervals.",
        f"The item is {item}. --item names another column."
        if item
        else "No column looks like the item. Name it with --item.",
    ]


def _split_notes(profile: Profile, settings: Settings, given: Settings) -> list[str]:
    table = profile.table
    if table.split_column:
        cut = how_validation_is_cut(profile.parts, settings.get("data.time"))
        return [f"The split is as the column {table.split_column} says.{cut}"]
    if settings["data.split"] == "time":
        note = f"The split is by {settings['data.time']}: the latest rows validate and test."
    elif given.get("data.split", "auto") == "auto":
        note = (
            "The split is random, since no column was found that dates the rows. If one does, "
            "name it as data.time and set data.split=time."
        )
    else:
        note = f"The split is {settings['data.split']!r}, as was asked."
    return [note] + [
        f"The column {name} holds a split of the file's own. To use it, add --split-column "
        f"{shlex.quote(name)}."
        for name, text in profile.sample.items()
        if not table.is_split_given and spells_a_split(text)
    ]


def _notes(profile: Profile, settings: Settings, given: Settings, more: list[str]) -> list[str]:
    table, domains = profile.table, profile.domains
    notes = [f"{profile.rows:,} rows in {len(domains)} domains."]
    if profile.is_sampled:
        notes.append(
            f"The columns were profiled on an even sample of {len(profile.labels):,} rows."
        )
    if table.positive_above is not None:
        notes.append(f"A row is positive when its {table.label} is above {table.positive_above:g}.")
    if table.weight:
        notes.append(
            f"{table.weight} is each row's weight, and no feature. The loss, the metrics and "
            "these rates of positives are weighted by it."
        )
    notes += _split_notes(profile, settings, given) + more
    if history := settings.get("data.history"):
        notes.append(f"Each row gets the earlier counts and rates of its {listed(history, 4)}.")
    if history and settings["data.refresh"] == NEVER:
        notes.append(
            "If you can give the model new events as it serves, say how late they will be, as in "
            "data.refresh=1h. Fresh history is often worth more than any tuning."
        )
    if (
        small := int((domains.rows < profile.rows / 1000).sum() or (domains.rows < 100).sum())
    ) and not table.rare_rows:
        notes.append(f"Very small domains: {small}. data.rare_rows merges those under a size.")
    notes += [
        f"Left out {count_of(rows, 'row')} {reason}." for reason, rows in profile.dropped.items()
    ]
    return notes + [
        f"Kept {count_of(rows, 'row')} {reason}." for reason, rows in profile.noted.items()
    ]


def _yaml(value: Any) -> str:
    value = to_jsonable_python(value)
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{_yaml(k)}: {_yaml(v)}' for k, v in value.items() if v is not None)}}}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*", value)
    if is_plain and parse_yaml(value, "") == value:
        return str(value)
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _comment(text: str) -> str:
    """On one line, whatever a name holds."""
    return f"# {''.join(c if c.isprintable() else ' ' for c in text)}".rstrip()
