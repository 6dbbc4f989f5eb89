"""Test AUC on MovieLens-1M with the paper's defaults, with and without SDSP, paired by seed."""

from pathlib import Path

import pandas as pd
from common import parser
from scipy import stats

import sdsp

options = parser(__doc__)
options.add_argument("--seeds", type=int, default=3)
options.add_argument("--out", type=Path, default="runs/accuracy", help="a second run resumes")
arguments = options.parse_args()

for backbone in ("mmoe", "ple"):
    aucs = pd.DataFrame(dtype=float)
    for method in ("sdsp", "none"):
        for seed in range(1, arguments.seeds + 1):
            overrides = {
                "data.path": arguments.data,
                "model.backbone": backbone,
                "selection.method": method,
                "training.seed": seed,
            }
            result = sdsp.train("movielens", overrides, out=arguments.out, progress=False)
            aucs.loc[method, seed] = result.trials.test_auc.item()
    gain = stats.ttest_rel(aucs.loc["sdsp"], aucs.loc["none"]).confidence_interval()
    print(backbone, aucs.assign(mean=aucs.mean(axis=1)).round(4), sep="\n")
    print(f"SDSP minus none, 95% interval: {gain.low:+.4f} to {gain.high:+.4f}\n")
