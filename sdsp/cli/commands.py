"""Each command calls the function of the same name in `sdsp`, and prints what it returns."""

import sys
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

import sdsp
from sdsp.cli import cluster, own_data
from sdsp.cli.options import (
    Address,
    DataSpec,
    Folder,
    Json,
    NewPlan,
    Out,
    Overrides,
    Spec,
    TrackingUri,
    WhichPlan,
    WinnerOf,
    WinnerPlan,
)
from sdsp.cli.output import show, show_report

app = typer.Typer(
    help="Train multi-domain recommenders that learn which domains to learn from.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


app.command()(own_data.init)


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
    show(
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
    show(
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
    show(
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
def reproduce(
    name: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="figure1, figure3 to figure6, table1 to table4, table6 or all; or msdcr.",
        ),
    ],
    out: Out,
    overrides: Overrides = None,
    spec: DataSpec = None,
    quick: Annotated[
        bool, Option("--quick", help="Two seeds of three epochs, at one rate.")
    ] = False,
    plan: Annotated[
        str | None, Option(metavar="NAME", help="Added to NAME, for a second version in DIR.")
    ] = None,
    address: Address = None,
    tracking_uri: TrackingUri = None,
    as_json: Json = False,
) -> None:
    """Make a figure or a table of the SDSP paper or the MSDCR paper."""
    show(
        lambda: sdsp.reproduce(
            name,
            overrides or (),
            out=out,
            spec=spec,
            quick=quick,
            plan=plan,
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
    show_report(lambda: sdsp.report(folder, plan=plan, out=out), folder, as_json)


@app.command()
def status(folder: Folder, plan: WhichPlan = None, as_json: Json = False) -> None:
    """Show the trials and the best so far, also during a launch."""
    show(lambda: sdsp.status(folder, plan=plan), folder, as_json)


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
    show_report(
        lambda: sdsp.demo(overrides or (), out=out, plan=plan), out, as_json, _ABOUT_THE_DEMO
    )


app.command()(own_data.predict)
app.command()(own_data.top)
app.command()(own_data.export)
app.command()(cluster.submit)
app.add_typer(cluster.job_commands, name="job")
app.add_typer(cluster.cluster_commands, name="cluster")
