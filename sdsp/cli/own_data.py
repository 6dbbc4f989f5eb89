"""The commands around a user's own files: `init`, `predict`, `top` and `export`."""

import json
from typing import Annotated

from typer import Argument, Context, Option

import sdsp
from sdsp.cli.options import Folder, Json
from sdsp.cli.output import finished, show

Data = Annotated[
    str,
    Argument(metavar="FILE", help="CSV, JSON Lines, Parquet or Excel; a glob, a folder or a URL."),
]
Reading = Annotated[
    list[str] | None,
    Argument(metavar="KEY=VALUE", help="Such as data.separator=tab.", show_default=False),
]
Plugin = Annotated[
    str | None, Option(metavar="FILE.py", help="The file that defines a model of your own.")
]
WhoseModel = Annotated[
    str | None,
    Option(metavar="NAME", help="By default the latest sweep, or else training, or else oracle."),
]
NewEvents = Annotated[
    str | None, Option(metavar="FILE", help="Labelled rows since the log, for the model's history.")
]
HeldOut = Annotated[str | None, Option(metavar="FILE", help="For a split that is already made.")]


def init(
    context: Context,
    data: Data,
    domain: Annotated[
        str, Option(metavar="COL", help="Its column; `file` or `folder` for a file per domain.")
    ],
    label: Annotated[str, Option(metavar="COL", help="0/1, true/false, yes/no or a rating.")],
    out: Annotated[str, Option(metavar="SPEC.yaml", help="The spec to write.")],
    overrides: Reading = None,
    user: Annotated[str | None, Option(metavar="COL", help="If its name does not say so.")] = None,
    item: Annotated[
        str | None, Option(metavar="COL", help="The candidate that the label is about.")
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COL", help="How many rows each stands for, as after sampling.")
    ] = None,
    join: Annotated[
        list[str] | None, Option(metavar="FILE:COL", help="A side table and its key; repeatable.")
    ] = None,
    validation: HeldOut = None,
    test: HeldOut = None,
    split_column: Annotated[
        str | None, Option(metavar="COL", help="A column of train, validation and test.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a spec that is there.")] = False,
    as_json: Json = False,
) -> None:
    """Profile your own log, and write a spec for it."""
    sides = [side.rpartition(":") for side in join or ()]
    if not all(file and key for file, _, key in sides):
        raise sdsp.InputError("--join takes a file and its key, as in users.csv:user_id.")
    context.params["joins"] = {file: key for file, _, key in sides}
    del context.params["join"]
    show("init", context.params)


def predict(
    context: Context,
    folder: Folder,
    data: Data,
    out: Annotated[str, Option(metavar="FILE", help="A .csv, .tsv or .parquet file.")],
    overrides: Reading = None,
    plan: WhoseModel = None,
    plugin: Plugin = None,
    top: Annotated[
        int | None, Option(metavar="K", help="For a ranking model: each user's K best items.")
    ] = None,
    events: NewEvents = None,
    as_json: Json = False,
) -> None:
    """Write a file's rows, in order, with a score for each."""
    show("predict", context.params)


def top(
    folder: Folder,
    users: Annotated[list[str], Argument(metavar="USER...", help="As the data spells them.")],
    domain: Annotated[str, Option(metavar="NAME", help="Whose items to list.")],
    k: Annotated[int, Option("-k", help="How many for each user.")] = 10,
    plan: WhoseModel = None,
    plugin: Plugin = None,
    as_json: Json = False,
) -> None:
    """List the best items that a user has not met, by a ranking model."""
    items = finished(lambda: sdsp.top(folder, users, domain, k, plan=plan, plugin=plugin))
    if as_json:
        print(json.dumps({"items": items.to_dict("records")}))
    else:
        from sdsp.cli.printing import print_top

        print_top(items)


def export(
    context: Context,
    folder: Folder,
    out: Annotated[str | None, Option(metavar="DIR", help="By default DIR/export.")] = None,
    plan: WhoseModel = None,
    plugin: Plugin = None,
    events: NewEvents = None,
    as_json: Json = False,
) -> None:
    """Write the model as a folder of its own, as an MLflow model and as ONNX."""
    show("export", context.params)
