"""The commands for a cluster: `submit`, `job` and `cluster check`."""

import json
import shlex
from typing import Annotated

import typer
from typer import Argument, Option

import sdsp
from sdsp.cli.options import DataSpec, Json, Overrides, Spec, TrackingUri, WinnerPlan
from sdsp.cli.output import call, finished, show

job_commands = typer.Typer(help="List, follow and stop submitted jobs.", no_args_is_help=True)
cluster_commands = typer.Typer(help="Check a Ray cluster.", no_args_is_help=True)

Dashboard = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="Ray's dashboard; by default $RAY_API_SERVER_ADDRESS, or port 8265 here.",
    ),
]
JobId = Annotated[str, Argument(metavar="ID", help="As `submit` or `job list` printed it.")]


def submit(
    context: typer.Context,
    command: Annotated[str, Argument(metavar="COMMAND", help="sweep, oracle or reproduce.")],
    spec: Spec,
    out: Annotated[str, Option(metavar="DIR", help="A bucket's URL, or a whole path on the head.")],
    overrides: Overrides = None,
    address: Dashboard = None,
    plan: Annotated[str | None, Option(metavar="NAME", help="Its name in DIR.")] = None,
    tracking_uri: TrackingUri = None,
    winner_of: Annotated[
        str | None, Option(metavar="DIR", help="For an oracle: a sweep in a bucket or on the head.")
    ] = None,
    winner_plan: WinnerPlan = None,
    data_spec: DataSpec = None,
    as_json: Json = False,
) -> None:
    """Start a sweep, an oracle or a reproduction as a Ray job, which outlives this machine."""
    try:
        job = call("submit", context.params)
    except KeyboardInterrupt:
        raise sdsp.SdspError(
            "Interrupted. A job that was submitted goes on: see `sdsp job list`."
        ) from None
    _show_job(job, as_json)
    if not as_json and job.state == "running":
        which = f"{job.id} --address {shlex.quote(job.address)}"
        print(
            f"Follow it: sdsp job logs {which} --follow",
            f"Stop it: sdsp job stop {which}",
            sep="\n",
        )


@job_commands.command("list")
def list_jobs(address: Dashboard = None, as_json: Json = False) -> None:
    """List the cluster's sdsp jobs."""
    table = sdsp.jobs(address=address).reset_index()
    if as_json:
        print(json.dumps({"jobs": table.to_dict("records")}))
    else:
        print(table.to_string(index=False) if len(table) else "This cluster has no sdsp jobs.")


@job_commands.command()
def status(id: JobId, address: Dashboard = None, as_json: Json = False) -> None:
    """Show a job's state and the end of its log."""
    _show_job(sdsp.job(id, address=address), as_json)


@job_commands.command()
def logs(
    id: JobId,
    address: Dashboard = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
) -> None:
    """Print a job's log."""
    job = sdsp.job(id, address=address)
    try:
        for piece in job.follow() if follow else [job.logs()]:
            print(piece, end="", flush=True)
    except KeyboardInterrupt:
        raise sdsp.SdspError("Interrupted. The job goes on.") from None
    if follow and (state := job.state) != "succeeded":
        raise sdsp.SdspError(f"The job has {state}. The same `sdsp submit` resumes it.")


@job_commands.command()
def stop(id: JobId, address: Dashboard = None, as_json: Json = False) -> None:
    """Stop a job cleanly. The same `submit` resumes it."""
    _show_job(sdsp.job(id, address=address).stop(), as_json, last_lines=0)
    if not as_json:
        print("The same `sdsp submit` resumes it.")


@job_commands.command(hidden=True)
def run() -> None:
    """What a job runs on the head."""
    from sdsp.cluster.job_bundle import receive

    function, arguments = receive()
    if function == "cluster_check":
        print(json.dumps(sdsp.cluster_check(**arguments).to_dict()))
    else:
        show(function, arguments)


@cluster_commands.command()
def check(
    address: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT|URL",
            help="A head or its dashboard; by default $RAY_API_SERVER_ADDRESS, or this machine.",
        ),
    ] = None,
    tracking_uri: Annotated[
        str | None, Option(metavar="URI", help="An MLflow server for each node to try.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show each node's versions, devices and memory, and name what is wrong."""
    health = finished(lambda: sdsp.cluster_check(address=address, tracking_uri=tracking_uri))
    if as_json:
        print(json.dumps(health.to_dict()))
    else:
        from sdsp.cli.printing import print_health

        print_health(health)
    raise typer.Exit(1 if health.problems else 0)


def _show_job(job: "sdsp.Job", as_json: bool, last_lines: int = 5) -> None:
    facts = job.to_dict()
    if as_json:
        print(json.dumps(facts))
    else:
        print("Job {id}: {state}. Started {started}, into {out}.".format_map(facts))
        for line in job.logs().splitlines()[-last_lines:] if last_lines else ():
            print(f"  {line[:300]}")
