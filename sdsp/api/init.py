"""`init`: a first spec for a user's own log."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sdsp.config import Settings, section
from sdsp.data.files.frames import saved_frame
from sdsp.data.sources.table import TableSource
from sdsp.drafting.draft import Draft, draft_of
from sdsp.drafting.profile import profile_of
from sdsp.drafting.weights import weighted_profile
from sdsp.errors import InputError
from sdsp.files import is_url, whole_path, write_atomically
from sdsp.protocols.task import task_of
from sdsp.spec.documents import parse_yaml
from sdsp.spec.loading import Overrides, as_mapping, load_spec

Place = str | Path


def init(
    data: Place | pd.DataFrame,
    overrides: Overrides = (),
    *,
    domain: str,
    label: str,
    out: Place,
    user: str | None = None,
    item: str | None = None,
    weight: str | None = None,
    joins: Mapping[Place, str] | None = None,
    validation: Place | None = None,
    test: Place | None = None,
    split_column: str | None = None,
    force: bool = False,
) -> Draft:
    """Profile a log, and write a commented spec for it.

    Args:
        data: a file, a glob, a folder or a URL; or a DataFrame, which is saved beside `out`.
        overrides: keys for the spec, such as data.separator. They win over what is drafted.
        domain: its column; `file` or `folder` for one file per domain.
        label: its column.
        out: the spec to write.
        user: its column, if its name does not say so.
        item: the column of the candidate that each row's label is about, likewise.
        weight: the column of how many rows each stands for, if its name does not say so.
        joins: side tables, each with the column to join on, as "COL" or "COL=ITS_NAME_THERE".
        validation: files of validation rows, given together with `test`.
        test: files of test rows.
        split_column: the column that says whether a row is for training, validation or test.
        force: whether to replace a spec that is already there.
    """
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"A spec is a YAML file, and {out} does not end in .yaml.")
    place = saved_frame(data, path.parent) if isinstance(data, pd.DataFrame) else data
    given = {"data.source": "table", "data.path": place, "data.domain": domain, "data.label": label}
    named = {"data.user": user, "data.weight": weight, "data.split_column": split_column}
    given |= {key: name for key, name in named.items() if name} | as_mapping(overrides)
    if not (task := task_of(given)).can_draft:
        raise InputError(
            f"init drafts specs for clicks. docs/{task.name}.md has one for {task.name}."
        )
    beside = None if is_url(place) else whole_path(place)
    beside = beside.parent if beside and not given.get("data.files") else beside
    if joins and not isinstance(joins, Mapping):
        raise InputError('joins is a dictionary, such as {"users.csv": "user_id"}.')
    if joins:
        sides = [_join(_from(beside, side), key) for side, key in joins.items()]
        given["data.joins"] = sides
    if validation or test:
        held_out = {"data.validation": validation, "data.test": test}
        given |= {"data.split": "files"} | {k: _from(beside, v) for k, v in held_out.items() if v}
    if given.get("data.split_column") and given.get("data.split", "auto") not in ("auto", "column"):
        raise InputError(
            "--split-column gives the whole split. It cannot go with --validation, --test or "
            "another data.split."
        )
    checked = load_spec(given).given
    given = {key: checked.get(key, value) for key, value in given.items()}
    profile = (profile_of if "data.weight" in given else weighted_profile)(_for_profiling(checked))
    draft = draft_of(profile, given | {"data.path": _from(path.parent, place)}, path, item)
    text = draft.text()
    _source(load_spec(parse_yaml(text, str(path))).given).check()
    if path.exists() and not force and path.read_bytes() != text.encode():
        raise InputError(f"{out} is already there. Choose another --out, or add --force.")
    write_atomically(path, text.encode())
    return draft


def _join(path: str, key: str) -> Settings:
    own, _, other = key.partition("=")
    return {"path": path, "key": own, "side_key": other or None}


def _source(given: Settings) -> TableSource:
    return TableSource(**{k: v for k, v in section(given, "data").items() if k != "source"})


def _for_profiling(given: Settings) -> TableSource:
    """Of all users and in no order, since the columns for those are yet to be found."""
    table = _source(given)
    split: Any = table.split if table.is_split_given else "random"
    if split == "column" and not table.split_column:
        raise InputError("data.split=column needs the column, as --split-column.")
    return replace(table, sample=1, split=split, validation_from=None, test_from=None)


def _from(folder: Path | None, place: Place) -> str:
    """Relative where it is near, so that the spec and its data can move together."""
    if is_url(place):
        return str(place)
    whole = whole_path(place)
    if folder is None or "*" in str(folder) or not whole.is_relative_to(whole_path(folder)):
        return str(whole)
    return whole.relative_to(whole_path(folder)).as_posix()
