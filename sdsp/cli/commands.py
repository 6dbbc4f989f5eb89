"""Each command calls the function of its name in `sdsp`, and prints the result."""

import sys
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Context, Option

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
from sdsp.cli.output import show

app = typer.Typer(
    help="Train multi-domain recommenders that learn which domains to learn from.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    context: Context,
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    winner_of: WinnerOf = None,
    winner_plan: WinnerPlan = None,
    as_json: Json = False,
) -> None:
    """Train one model in this process, without Ray."""
    show("train", context.params)


@app.command()
def sweep(
    context: Context,
    spec: Spec,
    out: Out,
    overrides: Overrides = None,
    plan: NewPlan = "sweep",
    address: Address = None,
    tracking_uri: TrackingUri = None,
    as_json: Json = False,
) -> None:
    """Search hyperparameters. Run it again to resume or extend."""
    show("sweep", context.params)


@app.command()
def oracle(
    context: Context,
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
    show("oracle", context.params)


@app.command()
def reproduce(
    context: Context,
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
    show("reproduce", context.params)


@app.command()
def report(
    context: Context,
    folder: Folder,
    plan: Annotated[
        str | None, Option(metavar="NAME", help="One plan; by default every oracle and sweep.")
    ] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="By default DIR/report.html.")] = None,
    as_json: Json = False,
) -> None:
    """Print the findings, and write them with their figures to one HTML file."""
    show("report", context.params)


@app.command()
def status(context: Context, folder: Folder, plan: WhichPlan = None, as_json: Json = False) -> None:
    """Show the trials and the best so far, also during a launch."""
    show("status", context.params)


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
    context: Context,
    overrides: Overrides = None,
    out: Out = "runs/demo",
    plan: NewPlan = "sweep",
    as_json: Json = False,
) -> None:
    """Run a small sweep and an oracle on made-up data. Downloads nothing."""
    show("demo", context.params)


app.command()(own_data.predict)
app.command()(own_data.top)
app.command()(own_data.export)
app.command()(cluster.submit)
app.add_typer(cluster.job_commands, name="job")
app.add_typer(cluster.cluster_commands, name="cluster")
