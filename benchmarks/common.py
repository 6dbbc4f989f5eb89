"""What the benchmarks share."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

SDSP = [sys.executable, "-m", "sdsp"]


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="ml-1m.zip")
    return options


def json_from(command: list) -> dict:
    """Run a command in a fresh process, and read the JSON on its last line."""
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def epoch_seconds(spec: dict, data, epochs: int = 8) -> float:
    """The median epoch with its validation, on one thread in this process."""
    from sdsp.spec.loading import load_spec
    from sdsp.trials.run import run_training

    changes = {"training.max_epochs": epochs, "training.patience": epochs}
    config = load_spec(spec | changes).trial_config(data.encoder.domains)
    return statistics.median(report.validation.seconds for report in run_training(config, data))


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}x to {max(ratios):.2f}x)"


def amazon_layout(data: Path, scratch: Path) -> dict:
    """Overrides that make the amazon preset read Baby, Clothing and Office from `data`."""
    for name in ("amazon_clothing", "baby", "office"):
        (scratch / name.removeprefix("amazon_")).symlink_to(data / "amazon-2014" / name)
    return {
        "data.path": scratch,
        "data.files": "*/*",
        "data.domain": "folder",
        "data.groups": {},
        "data.separator": "tab",
        "data.columns": ["reviewerID", "asin", "overall"],
    }


def public_data(data: Path, scratch: Path) -> dict[str, tuple[str, dict, list[str]]]:
    """By name: a preset, the overrides that point it at `data`, and its user and item."""
    movielens = {"data.path": data / "ml-1m.zip"}
    return {
        "movielens": ("movielens", movielens, ["user", "movie"]),
        "ages": ("movielens-ages", movielens, ["user", "movie"]),
        "amazon": ("amazon", amazon_layout(data, scratch), ["reviewerID", "asin"]),
        "douban": ("douban", {"data.path": data / "douban"}, ["user", "item"]),
        "kuairand": ("kuairand", {"data.path": data / "kuairand-pure"}, ["user_id", "video_id"]),
        "xmarket": ("xmarket", {"data.path": data / "xmarket"}, ["userId", "itemId"]),
    }


def as_init_would(preset: str, overrides: dict, crossed: list[str], graded: bool = False) -> dict:
    """The overrides, with the plain values that `init` writes for this data.

    The preset's selection method stays, as it does in an oracle on a drafted spec.
    """
    from sdsp.data.loading import load_dataset
    from sdsp.drafting.training import training_for
    from sdsp.spec.loading import load_spec

    data = load_dataset(load_spec(preset, overrides).settings()).summary
    written = training_for(sum(map(sum, data.rows.values())), len(data.domains), crossed, graded)
    del written["selection.method"]
    trained = ("model.", "selection.", "training.")
    return overrides | {k: v for k, v in written.items() if k.startswith(trained) and v is not None}


def cases_parser(description: str | None, out: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="as for public_logs.py")
    options.add_argument("--out", type=Path, default=out, help="a second run resumes")
    options.add_argument("only", nargs="*", help="the beginnings of some cases' names")
    return options


def with_interval(values: list[float]) -> str:
    """The mean over seeds, with its 95% t interval."""
    from scipy import stats

    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{statistics.fmean(values):+.4f} ± {half:.4f}"


def outcome_of(spec: str, changes: dict, out: Path):
    """What any plan in the folder has completed is not trained again."""
    import sdsp
    from sdsp.config.identity import trial_id
    from sdsp.data.loading import load_dataset
    from sdsp.ledger.ledger import Ledger
    from sdsp.spec.loading import load_spec

    checked = load_spec(spec, changes)
    summary = load_dataset(checked.settings()).summary
    record = Ledger(out).record("", trial_id(checked.trial_config(summary.domains), summary))
    return record.outcome or sdsp.train(spec, changes, out=out, progress=False).winner.outcome


def oracle_in_process(spec, changes, out: Path):
    """As `sdsp.oracle`, on one core and without waiting for Ray or MLflow."""
    from sdsp.cluster.in_process import run_in_process
    from sdsp.data.loading import load_dataset
    from sdsp.ledger.ledger import Ledger
    from sdsp.plans.oracle.plan import OraclePlan, oracle_spec
    from sdsp.plans.oracle.result import read_oracle
    from sdsp.plans.resume_check import register_plan
    from sdsp.spec.loading import load_spec

    checked, ledger = load_spec(spec, changes, to_judge=True), Ledger(out)
    data = load_dataset(checked.settings())
    checked = oracle_spec(checked, data)
    with ledger.launch():
        record = register_plan(ledger, "oracle-data", "oracle", checked, data.summary)
        ledger.write_held_out(data.fingerprint, data.held_out)
        run_in_process(OraclePlan(ledger, record, checked), data, checked.resources, "cpu")
    return read_oracle(ledger, record.name)


def seconds_of(result, kept=lambda trial: True) -> float:
    """That an oracle's trainings took."""
    records = (trial.record for trial in result.records if kept(trial))
    return sum(own.finished - own.started for own in records)
