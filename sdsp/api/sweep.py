"""`sweep` and `demo`: a search on Ray Tune, recorded in the ledger and shown in MLflow."""

import logging
from contextlib import ExitStack, nullcontext
from pathlib import Path

from sdsp.analysis.result import Result
from sdsp.data.loading import load_dataset
from sdsp.report.progress import showing_progress
from sdsp.spec.loading import Overrides, SpecSource, load_spec
from sdsp.sweep.ledger import Ledger, check_plan_name
from sdsp.sweep.registering import register_plan
from sdsp.sweep.search import SearchPlan
from sdsp.tracking.launcher import WriterProcess

log = logging.getLogger(__name__)


def sweep(
    spec: SpecSource,
    overrides: Overrides = (),
    *,
    out: str | Path,
    plan: str = "sweep",
    address: str | None = None,
    tracking_uri: str | None = None,
    progress: bool = True,
) -> Result:
    """Search the spec's space. The same call again resumes, or extends to more `search.trials`.

    Args:
        spec: a preset's name, a YAML file or a dictionary.
        overrides: dotted keys, as a dictionary or as "key=value" strings.
        out: the sweep folder.
        plan: this search's name, for a folder that holds several.
        address: a running Ray cluster. By default a private one is started on this machine,
            unless this process has already called `ray.init`.
        tracking_uri: where MLflow records the runs; by default `out/mlflow.db`.
        progress: whether to show progress on standard error.
    """
    check_plan_name(plan)
    checked, ledger = load_spec(spec, overrides), Ledger(out)
    data = load_dataset(checked.settings())
    checked.check_space(data.encoder.domains)
    # The writer finishes after the launch has, so that it sees no trial as still running.
    with ExitStack() as afterwards, ledger.launch():
        record = register_plan(ledger, plan, "search", checked, data.summary)
        afterwards.callback(_finish, WriterProcess(ledger.folder, [plan], tracking_uri))
        search = SearchPlan(ledger, record, checked)
        with showing_progress(search) if progress else nullcontext():
            if search.has_work():
                from sdsp.sweep.runner import run_on_ray  # a finished sweep need not wait for Ray

                run_on_ray(search, data, checked.resources, address)
    if not checked.space:
        log.warning("Nothing was searched: the spec has no keys under search.space.")
    elif search.size < checked.search.trials:
        log.warning("The search space is used up after %d trials.", search.size)
    return Result.read(ledger, plan, search.trained_now).require_winner()


def demo(
    overrides: Overrides = (),
    *,
    out: str | Path = "runs/demo",
    plan: str = "sweep",
    progress: bool = True,
) -> Result:
    """A small sweep on made-up data with planted relations between its domains."""
    return sweep("demo", overrides, out=out, plan=plan, progress=progress)


def _finish(writer: WriterProcess) -> None:
    if writer.finish():
        log.warning("MLflow is behind the sweep folder. The same command brings it up to date.")
