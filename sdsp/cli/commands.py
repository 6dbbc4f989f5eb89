"""Each command calls the function of the same name in `sdsp`, and prints what it returns."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Annotated

import typer
from typer import Argument, Option

import sdsp

app = typer.Typer(
    help="Train multi-domain recommenders that learn which domains to learn from.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Spec = Annotated[str, Argument(metavar="SPEC", help="A YAML file, or a preset: movielens, demo.")]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="KEY=VALUE", help="Such as model.backbone=ple.", show_default=False),
]
Out = Annotated[str, Option(metavar="DIR", help="The folder for the results.")]
Folder = Annotated[str, Argument(metavar="DIR", help="The --out folder of a sweep or training.")]
WhichPlan = Annotated[
    str | None, Option(metavar="NAME", help="One of the folder's plans; by default the latest.")
]
NewPlan = Annotated[str, Option(metavar="NAME", help="This search's name in DIR.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object to standard output.")]

_ABOUT_THE_DEMO = """\
In the demo's data, target and helper share their tastes and stranger does not.
Compare the distances and the chosen domains with that. The choice can miss it:
SDSP has only a few rounds to choose in, and explores in most of them."""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sdsp {sdsp.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def train(spec: Spec, out: Out, overrides: Overrides = None, as_json: Json = False) -> None:
    """Train one model in this process, without Ray."""
    _show(lambda: sdsp.train(spec, overrides or (), out=out), out, as_json)


@app.command()
def sweep(
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    plan: NewPlan = "sweep",
    address: Annotated[
        str | None, Option(metavar="HOST:PORT", help="A running Ray cluster to use.")
    ] = None,
    tracking_uri: Annotated[
        str | None, Option(metavar="URI", help="MLflow's store; by default DIR/mlflow.db.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Search hyperparameters. Run it again to resume or extend."""
    _show(
        lambda: sdsp.sweep(
            spec, overrides or (), out=out, plan=plan, address=address, tracking_uri=tracking_uri
        ),
        out,
        as_json,
    )


@app.command()
def status(folder: Folder, plan: WhichPlan = None, as_json: Json = False) -> None:
    """Show the trials and the best so far, also during a sweep."""
    _show(lambda: sdsp.status(folder, plan=plan), folder, as_json)


@app.command()
def ui(
    folder: Folder,
    plan: WhichPlan = None,
    port: Annotated[int | None, Option(help="By default 5000, or any free one.")] = None,
    browser: Annotated[bool, Option(help="Open the page, when run from a terminal.")] = True,
) -> None:
    """Open the folder's runs in the MLflow UI."""
    import webbrowser

    with suppress(KeyboardInterrupt), sdsp.ui(folder, plan=plan, port=port) as server:
        for label, link in server.links.items():
            print(f"{label}: {link}")
        print("Ctrl-C stops MLflow.", flush=True)
        if browser and sys.stdout.isatty():
            webbrowser.open(server.url)
        server.wait()
        raise sdsp.SdspError("The MLflow server stopped.")


@app.command()
def demo(
    overrides: Overrides = None,
    out: Out = "runs/demo",
    plan: NewPlan = "sweep",
    as_json: Json = False,
) -> None:
    """Run a small sweep on made-up data. Downloads nothing."""
    _show(lambda: sdsp.demo(overrides or (), out=out, plan=plan), out, as_json)
    if not as_json:
        print(f"\n{_ABOUT_THE_DEMO}")


def _show(work: Callable[[], "sdsp.Result"], folder: str, as_json: bool) -> None:
    try:
        with redirect_stdout(sys.stderr):
            result = work()
    except KeyboardInterrupt:
        raise sdsp.SdspError("Interrupted. Run the same command to resume.") from None
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        from sdsp.report.terminal import print_result

        print_result(result)
        print(f"See it in MLflow: sdsp ui {shlex.quote(folder)}")
