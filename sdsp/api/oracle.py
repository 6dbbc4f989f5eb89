"""`oracle`: train on subsets of the domains, and compare what helps with what was learned."""

from pathlib import Path

from sdsp.api.launching import find_plan, launching, local_slots, run_plan
from sdsp.api.winner import WinnerOf, check_same_data, finished_sweep
from sdsp.data.dataset import Dataset
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger
from sdsp.plans.oracle.forecast import Forecast
from sdsp.plans.oracle.plan import OraclePlan, oracle_spec
from sdsp.plans.oracle.result import OracleResult, read_oracle
from sdsp.plans.progress import announce
from sdsp.plans.search.result import Result
from sdsp.spec.loading import Overrides, SpecSource, load_spec
from sdsp.spec.spec import Spec
from sdsp.trials.duration import DurationModel


def oracle(
    spec: SpecSource,
    overrides: Overrides = (),
    *,
    out: str | Path,
    plan: str | None = None,
    winner_of: WinnerOf = None,
    winner_plan: str | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    progress: bool = True,
) -> OracleResult:
    """Measure the transfer between domains. The same call again resumes, or adds `oracle.seeds`.

    Args:
        spec: a preset's name, a YAML file or a dictionary.
        overrides: dotted keys, as a dictionary or as "key=value" strings.
        out: the folder, which may be a sweep's.
        plan: this oracle's name in the folder; by default made of its kind and any winner.
        winner_of: a finished sweep, or its folder. Its winner's settings replace the spec's.
        winner_plan: which sweep, if that folder has several; by default the latest.
        address: as for `sweep`.
        tracking_uri: as for `sweep`.
        progress: whether to show the estimated time and the progress on standard error.
    """
    sweep = finished_sweep(winner_of, winner_plan)
    checked = load_spec(spec, overrides, sweep.config if sweep else None, to_judge=True)
    ledger = Ledger(out)
    name = plan or _default_name(checked, sweep)
    name, checked, is_complete = find_plan(ledger, name, "oracle", checked, tracking_uri)
    if is_complete:
        return read_oracle(ledger, name)
    data = load_dataset(checked.settings())
    check_same_data(sweep, data)
    checked = oracle_spec(checked, data)
    with launching(ledger, name, "oracle", checked, data, tracking_uri) as record:
        subsets = OraclePlan(ledger, record, checked)
        if progress:
            _announce(subsets, checked, data, sweep, address)
        if not ledger.has_held_out(data.fingerprint):
            ledger.write_held_out(data.fingerprint, data.held_out)
        run_plan(subsets, checked, data, address, progress)
    return read_oracle(ledger, name, subsets.trained_now).require_whole_seed()


def _default_name(spec: Spec, sweep: Result | None) -> str:
    """After the winner, if any, since a longer search may find another."""
    winner = f"-{sweep.winner.trial.proposal.trial[:6]}" if sweep and sweep.winner else ""
    return f"oracle-{spec.oracle.kind}{winner}"


def _announce(
    plan: OraclePlan, spec: Spec, data: Dataset, sweep: Result | None, address: str | None
) -> None:
    peak = sweep.domains.best_epoch.max() if sweep else None
    slots = local_slots(spec, len(plan.untrained()), address)
    forecast = Forecast(plan, DurationModel(data, spec.resources.cpus), peak, slots)
    announce(forecast.opening())
    plan.on_round = lambda purpose, count: announce(forecast.addition(purpose, count))
