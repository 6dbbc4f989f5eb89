"""`train`: one model in this process, with no Ray, Optuna or MLflow."""

from pathlib import Path

from sdsp.api.winner import WinnerOf, check_same_data, finished_sweep
from sdsp.cluster.in_process import run_in_process
from sdsp.config.identity import trial_id
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import Trial
from sdsp.plans.outdated import complete_equivalent
from sdsp.plans.progress import announce, size_of
from sdsp.plans.resume_check import register_plan
from sdsp.plans.search.result import Result, TrainingResult
from sdsp.plans.search.winner_plan import TrainingPlan
from sdsp.render.text import score
from sdsp.spec.loading import Overrides, SpecSource, load_spec
from sdsp.spec.spec import Spec
from sdsp.trials.gpus import device_here
from sdsp.trials.memory import within_memory


def train(
    spec: SpecSource,
    overrides: Overrides = (),
    *,
    out: str | Path,
    winner_of: WinnerOf = None,
    winner_plan: str | None = None,
    progress: bool = True,
) -> Result:
    """Train one model with the spec's plain values, and save it in `out`.

    Args:
        spec: a preset's name, a YAML file or a dictionary.
        overrides: dotted keys, as a dictionary or as "key=value" strings.
        out: the folder. Models trained there earlier are kept, and none is trained twice.
        winner_of: a finished sweep, or its folder. Its winner's settings replace the spec's.
        winner_plan: which sweep, if that folder has several; by default the latest.
        progress: whether to print each validation to standard error.
    """
    sweep = finished_sweep(winner_of, winner_plan)
    plain = Spec(load_spec(spec, overrides, sweep.config if sweep else None).given, space={})
    device, ledger = device_here(plain.resources.gpus), Ledger(out)
    if stored := complete_equivalent(ledger, "train", plain):
        return TrainingResult.read(ledger, stored.name)
    data = load_dataset(plain.settings())
    check_same_data(sweep, data)
    within_memory(plain, data)
    config = plain.trial_config(data.encoder.domains)
    name = f"train-{trial_id(config, data.summary)[:8]}"
    with ledger.launch():
        record = register_plan(
            ledger, name, "train", Spec({**plain.given, **config}, {}), data.summary
        )
        plan = TrainingPlan(ledger, record, config)
        if progress:
            announce(f"{size_of(record.data)} Trials to run: {plan.remaining} of 1.")
            plan.on_change = _announce_epoch
        run_in_process(plan, data, plain.resources, device)
    return TrainingResult.read(ledger, name, plan.trained_now).require_winner()


def _announce_epoch(trial: Trial) -> None:
    if trial.record.history and not trial.record.error:
        last = trial.record.history[-1]
        announce(f"epoch {last.epoch:g}: validation {trial.measure} {score(last.objective)}")
