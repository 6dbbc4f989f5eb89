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
    from sdsp.training.loop import run_training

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
