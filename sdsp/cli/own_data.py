"""The commands around a user's own files: `init`, `predict`, `top` and `export`."""

import json
import shlex
from typing import Annotated

from typer import Argument, Option

import sdsp
from sdsp.cli.options import Folder, Json
from sdsp.cli.output import finished

Data = Annotated[
    str,
    Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet; a glob, a folder or a URL."),
]
Reading = Annotated[
    list[str] | None,
    Argument(metavar="KEY=VALUE", help="Such as data.separator=tab.", show_default=False),
]
Plugin = Annotated[
    str | None, Option(metavar="FILE.py", help="The file that defines a backbone of your own.")
]
WhoseModel = Annotated[
    str | None,
    Option(metavar="NAME", help="By default the latest sweep, or else training, or else oracle."),
]
HeldOut = Annotated[str | None, Option(metavar="FILE", help="For a split that is already made.")]


def init(
    data: Data,
    domain: Annotated[
        str, Option(metavar="COL", help="Its column; `file` or `folder` for a file per domain.")
    ],
    label: Annotated[str, Option(metavar="COL", help="0/1, true/false, yes/no or a rating.")],
    out: Annotated[str, Option(metavar="SPEC.yaml", help="The spec to write.")],
    overrides: Reading = None,
    weight: Annotated[
        str | None, Option(metavar="COL", help="How many rows each stands for, as after sampling.")
    ] = None,
    join: Annotated[
        list[str] | None, Option(metavar="FILE:COL", help="A side table and its key; repeatable.")
    ] = None,
    validation: HeldOut = None,
    test: HeldOut = None,
    force: Annotated[bool, Option("--force", help="Replace a spec that is there.")] = False,
    as_json: Json = False,
) -> None:
    """Profile your own log, and write a spec for it."""
    sides = [side.rpartition(":") for side in join or ()]
    if not all(file and key for file, _, key in sides):
        raise sdsp.InputError("--join takes a file and its key, as in users.csv:user_id.")
    draft = finished(
        lambda: sdsp.init(
            data,
            overrides or (),
            domain=domain,
            label=label,
            out=out,
            weight=weight,
            joins={file: key for file, _, key in sides},
            validation=validation,
            test=test,
            force=force,
        )
    )
    if as_json:
        print(json.dumps(draft.to_dict()))
    else:
        from sdsp.cli.printing import print_draft

        print_draft(draft)
        into = shlex.quote(f"runs/{draft.path.stem}")
        print(f"Check the columns in {out}. Then: sdsp sweep {shlex.quote(out)} --out {into}")


def predict(
    folder: Folder,
    data: Data,
    out: Annotated[str, Option(metavar="FILE", help="A .csv, .tsv or .parquet file.")],
    overrides: Reading = None,
    plan: WhoseModel = None,
    plugin: Plugin = None,
    top: Annotated[
        int | None, Option(metavar="K", help="For a ranking model: each user's K best items.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a file's rows, in order, with a score for each."""
    done = finished(
        lambda: sdsp.predict(
            folder, data, overrides or (), out=out, plan=plan, plugin=plugin, top=top
        )
    )
    if as_json:
        print(json.dumps(done.to_dict()))
    else:
        _print_prediction(done, out, top)


def _print_prediction(done: "sdsp.Prediction", out: str, top: int | None) -> None:
    from sdsp.data.encoder import UNKNOWN_DOMAIN, quoted
    from sdsp.render.text import printable
    from sdsp.tasks.ranking.model import UNKNOWN

    did = f"Listed the top {top} for" if top else "Scored"
    whose = f", with the model of the plan {done.plan!r}" if done.plan else ""
    print(f"{did} {done.rows:,} rows into {out}{whose}.")
    for verb, counts in (("Left out", done.dropped), ("Scored", done.noted)):
        for reason, rows in counts.items():
            said = f"{'Left' if reason.startswith(UNKNOWN) else verb} {rows:,} {reason}"
            if reason == UNKNOWN_DOMAIN:
                outcome = "got the shared fallback's score" if done.has_fallback else "got no score"
                said = f"{rows:,} {reason} {outcome}: {quoted(done.unknown_domains)}"
            print(printable(f"  {said}."))


def top(
    folder: Folder,
    users: Annotated[list[str], Argument(metavar="USER...", help="As the data spells them.")],
    domain: Annotated[str, Option(metavar="NAME", help="Whose items to list.")],
    k: Annotated[int, Option("-k", help="How many for each user.")] = 10,
    plan: WhoseModel = None,
    as_json: Json = False,
) -> None:
    """List the best items that a user has not met, by a ranking model."""
    items = finished(lambda: sdsp.top(folder, users, domain, k, plan=plan))
    if as_json:
        print(json.dumps({"items": items.to_dict("records")}))
    else:
        from sdsp.cli.printing import print_top

        print_top(items)


def export(
    folder: Folder,
    out: Annotated[str | None, Option(metavar="DIR", help="By default DIR/export.")] = None,
    plan: WhoseModel = None,
    plugin: Plugin = None,
    as_json: Json = False,
) -> None:
    """Write the model as a folder of its own, as an MLflow model and as ONNX."""
    paths = finished(lambda: sdsp.export(folder, out=out, plan=plan, plugin=plugin)).to_dict()
    print(json.dumps(paths) if as_json else "\n".join(f"{k}: {v}" for k, v in paths.items()))
