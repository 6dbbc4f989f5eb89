"""The movielens sweep as one cold command, against the stock tools' sweep between its repeats."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import SDSP, json_from, parser

import sdsp

options = parser(__doc__)
options.add_argument("--yardstick", type=Path, help="plain.py")
options.add_argument("--seeds", type=int, default=5, help="of the search: one sweep each")
options.add_argument("--warm", action="store_true", help="keep the data and compiled loops cached")
options.add_argument("overrides", nargs="*", help="such as model.backbone=ple")
arguments = options.parse_args()


def ours(seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        changes = [f"data.path={arguments.data}", f"search.seed={seed}"]
        changes += ["search.baselines=false", *arguments.overrides]  # the stock tools fit none
        caches = {"SDSP_CACHE_DIR": f"{folder}/data", "NUMBA_CACHE_DIR": f"{folder}/loops"}
        launched = time.time()
        subprocess.run(
            [*SDSP, "sweep", "movielens", *changes, "--out", f"{folder}/out"],
            env=os.environ | ({} if arguments.warm else caches),
            capture_output=True,
            check=True,
        )
        seconds, result = time.time() - launched, sdsp.status(f"{folder}/out")
    points = [point for trial in result.records for point in trial.record.history]
    began = min(point.time - point.seconds for point in points) - launched
    print(
        f"seed {seed}: {seconds:.1f} s, {began:.1f} s of them before the first step; "
        f"{len(points)} epochs in {sum(point.seconds for point in points):.0f} s of the slots; "
        f"{result.counts['complete']} complete; "
        f"validation AUC {result.winner.trial.validation_score:.4f}",
        flush=True,
    )
    return seconds


seeds = range(1, arguments.seeds + 1)
times = [ours(seed) for seed in seeds[::2]]
if arguments.yardstick:
    began = time.time()
    stock = json_from(
        [sys.executable, arguments.yardstick, "--data", arguments.data, "--trials=24"]
    )
    whole = time.time() - began
    print(f"stock: {whole:.0f} s; {stock['epochs']} epochs; AUC {stock['validation_auc']:.4f}")
times += [ours(seed) for seed in seeds[1::2]]
if arguments.yardstick:
    print(f"stock over the median sweep: {whole / statistics.median(times):.2f}x")
