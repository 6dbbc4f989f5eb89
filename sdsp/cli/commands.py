"""Each command calls the function of the same name in `sdsp`, and prints what it returns."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Annotated, TypeVar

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

Spec = Annotated[
    str,
    Argument(
        metavar="SPEC", help="A YAML file, or a preset: movielens, movielens-ages, planted, demo."
    ),
]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="KEY=VALUE", help="Such as model.backbone=ple.", show_default=False),
]
Out = Annotated[str, Option(metavar="DIR", help="The folder for the results.")]
Folder = Annotated[
    str, Argument(metavar="DIR", help="The --out folder of a sweep, an oracle or a training.")
]
WhichPlan = Annotated[
    str | None, Option(metavar="NAME", help="One of the folder's plans; by default the latest.")
]
NewPlan = Annotated[str, Option(metavar="NAME", help="This search's name in DIR.")]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="A running Ray cluster to use.")]
TrackingUri = Annotated[
    str | None, Option(metavar="URI", help="MLflow's store; by default DIR/mlflow.db.")
]
WinnerOf = Annotated[
    str | None, Option(metavar="DIR", help="Train with the settings of this sweep's winner.")
]
WinnerPlan = Annotated[
    str | None, Option(metavar="NAME", help="Which sweep there; by default the latest.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object to standard output.")]
T = TypeVar("T")

_ABOUT_THE_DEMO = """\
In the demo's data, target and helper share their tastes and stranger does not.
To sharpen the answer: sdsp demo oracle.seeds=8"""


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
def train(
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    winner_of: WinnerOf = None,
    winner_plan: WinnerPlan = None,
    as_json: Json = False,
) -> None:
    """Train one model in this process, without Ray."""
    _show(
        lambda: sdsp.train(
            spec, overrides or (), out=out, winner_of=winner_of, winner_plan=winner_plan
        ),
        out,
        as_json,
    )


@app.command()
def sweep(
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    plan: NewPlan = "sweep",
    address: Address = None,
    tracking_uri: TrackingUri = None,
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
def oracle(
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    plan: Annotated[
        str | None, Option(metavar="NAME", help="Its name in DIR; by default oracle-KIND.")
    ] = None,
    winner_of: WinnerOf = None,
    winner_plan: WinnerPlan = None,
    address: Address = None,
    tracking_uri: TrackingUri = None,
    as_json: Json = False,
) -> None:
    """Measure which domains help which, and check SDSP against that."""
    _show(
        lambda: sdsp.oracle(
            spec,
            overrides or (),
            out=out,
            plan=plan,
            winner_of=winner_of,
            winner_plan=winner_plan,
            address=address,
            tracking_uri=tracking_uri,
        ),
        out,
        as_json,
    )


@app.command()
def report(
    folder: Folder,
    plan: Annotated[
        str | None, Option(metavar="NAME", help="One plan; by default every oracle and sweep.")
    ] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="By default DIR/report.html.")] = None,
    as_json: Json = False,
) -> None:
    """Print the findings, and write them with their figures to one HTML file."""
    _show_report(lambda: sdsp.report(folder, plan=plan, out=out), folder, as_json)


@app.command()
def status(folder: Folder, plan: WhichPlan = None, as_json: Json = False) -> None:
    """Show the trials and the best so far, also during a launch."""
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
    """Run a small sweep and an oracle on made-up data. Downloads nothing."""
    _show_report(
        lambda: sdsp.demo(overrides or (), out=out, plan=plan), out, as_json, _ABOUT_THE_DEMO
    )


def _finished(work: Callable[[], T]) -> T:
    try:
        with redirect_stdout(sys.stderr):
            return work()
    except KeyboardInterrupt:
        raise sdsp.SdspError("Interrupted. Run the same command to resume.") from None


def _show(
    work: Callable[[], "sdsp.Result | sdsp.OracleResult"], folder: str, as_json: bool
) -> None:
    result = _finished(work)
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        from sdsp.report.terminal import print_result

        print_result(result)
        print(f"On one page: sdsp report {shlex.quote(folder)}")
        print(f"See it in MLflow: sdsp ui {shlex.quote(folder)}")


def _show_report(
    work: Callable[[], "sdsp.Report"], folder: str, as_json: bool, *remarks: str
) -> None:
    written = _finished(work)
    if as_json:
        print(json.dumps(written.to_dict(), allow_nan=False))
    else:
        from sdsp.report.terminal import print_findings

        print_findings(written.results.values())
        print(*remarks, f"See it in MLflow: sdsp ui {shlex.quote(folder)}", sep="\n")
        print(f"Report: {written.path.as_uri()}")
