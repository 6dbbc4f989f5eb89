"""`sweep`: a search on Ray Tune, recorded in the ledger and shown in MLflow."""

import logging
from pathlib import Path

from sdsp.api.launching import find_plan, launching, run_plan
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger
from sdsp.plans.progress import announce, size_of
from sdsp.plans.search.finalists import winner_of
from sdsp.plans.search.plan import SearchPlan
from sdsp.plans.search.result import Result
from sdsp.plans.search.rivals import compare_winner
from sdsp.spec.loading import Overrides, SpecSource, load_spec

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
        out: the sweep folder, or a bucket's URL.
        plan: this search's name, for a folder that holds several.
        address: a Ray cluster that this machine is a node of. By default a private one is
            started here, unless this process is a Ray job or has already called `ray.init`.
        tracking_uri: where MLflow records the runs; by default MLFLOW_TRACKING_URI, or else
            `out/mlflow.db`.
        progress: whether to show progress on standard error.
    """
    checked, ledger = load_spec(spec, overrides), Ledger(out)
    plan, checked, is_complete = find_plan(ledger, plan, "search", checked, tracking_uri)
    if is_complete:
        return Result.read(ledger, plan)
    data = load_dataset(checked.settings())
    checked.check_space(data.encoder.domains)
    with launching(ledger, plan, "search", checked, data, tracking_uri) as record:
        search = SearchPlan(ledger, record, checked)
        if progress:
            announce(f"{size_of(record.data)} Trials to run: {search.remaining} of {search.size}.")
        run_plan(search, checked, data, address, progress)
        if checked.search.baselines and (winner := winner_of(record, search.trials)):
            rivals = {**record.task.baselines(), **record.task.variants(data)}
            compare_winner(ledger, plan, winner.proposal, data, rivals, progress)
    if not checked.space:
        log.warning("Nothing was searched: the spec has no keys under search.space.")
    elif search.tried < checked.search.trials:
        log.warning("The search space is used up after %d trials.", search.tried)
    return Result.read(ledger, plan, search.trained_now).require_winner()
