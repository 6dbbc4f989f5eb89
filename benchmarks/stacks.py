"""Trial-epochs per second of stacked MMOE+SDSP trials, against the yardstick on the same device.

It needs only the training core: torch, NumPy, pandas, pyarrow and safetensors, and no Ray.
"""

import multiprocessing
import sys
import time
from pathlib import Path

import torch
from common import json_from, parser

from sdsp.config.trial import TrialConfig
from sdsp.data.loading import load_dataset
from sdsp.protocols.task import tasks
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime
from sdsp.training.stack import run_stacked

CONFIG = {"model.backbone": "mmoe", "selection.gate": "released", "training.learning_rate": 0.01}


def one_stack(archive: Path, device: str, size: int, epochs: int, ready) -> tuple[float, ...]:
    """When the timed epochs began and ended, and the mean validation AUC."""
    data = load_dataset({"data.source": "movielens", "data.path": str(archive)})
    length = {"training.max_epochs": epochs + 1, "training.patience": epochs + 1}
    config = TrialConfig(tasks()["click"], CONFIG | length)
    with torch_runtime(1, torch.device(device)):
        updates = run_stacked(
            {
                seed: Training(config | {"training.seed": seed}, data, torch.device(device), True)
                for seed in range(size)
            }
        )
        next(updates)  # warms up, as the yardstick's median leaves out its first epoch
        ready.wait()
        began, last = time.time(), list(updates)[-1]
        return began, time.time(), sum(report.outcome.objective for _, report in last) / size


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--yardstick", type=Path, required=True, help="plain.py")
    options.add_argument("--device", default="cuda:0")
    options.add_argument("--stacks", type=int, nargs="+", default=[1, 8, 32])
    options.add_argument("--workers", type=int, nargs="+", default=[1, 4])
    options.add_argument("--epochs", type=int, default=8)
    given = options.parse_args()
    same = ["--data", given.data, "--epochs", given.epochs + 1, "--device", given.device]
    plain = json_from([sys.executable, given.yardstick, *same])
    pace, auc = 1 / plain["seconds_per_epoch"], plain["validation_auc"]
    print(f"yardstick: {pace:.2f} a second, AUC {auc:.4f}")
    context = multiprocessing.get_context("spawn")
    for workers in given.workers:
        for size in given.stacks:
            with context.Manager() as manager, context.Pool(workers) as pool:
                job = given.data, given.device, size, given.epochs, manager.Barrier(workers)
                starts, ends, aucs = zip(*pool.starmap(one_stack, [job] * workers, 1), strict=True)
            pace = workers * size * given.epochs / (max(ends) - min(starts))
            ratio = pace * plain["seconds_per_epoch"]
            print(f"{workers} x {size}: {pace:.2f} a second, {ratio:.1f}x, AUC {aucs[0]:.4f}")
