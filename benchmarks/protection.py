"""What `shield` and the fast mode's recommendation recover of a harm that is planted."""

import argparse
import logging
from pathlib import Path

import numpy as np
from common import oracle_in_process, outcome_of
from worlds import PLAIN, planted

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("--seeds", type=int, default=3)
options.add_argument("--out", type=Path, default="runs/protection", help="a second run resumes")
arguments = options.parse_args()
logging.disable(logging.WARNING)

FRIENDS = ["friend 1", "friend 2", "friend 3"]
RIVAL = planted(23, 1000, 300, 1, (25, "a", 1), (35, "a", 0.9), (120, "a", 0.4))
CASES = {  # its spec and overrides, and the harmed domains, which come first and belong together
    "the preset": ("planted", {"data.seed": 3}, FRIENDS),
    "a large rival": (RIVAL, PLAIN | {"model.embedding_width": 1}, ["a0", "a1"]),
}

for name, (spec, keys, harmed) in CASES.items():
    out, aucs = arguments.out / name, {}
    keys = keys | {"training.checkpoint": "per_domain", "selection.method": "none"}
    keys = {k: v for k, v in keys.items() if k == "selection.method" or "selection." not in k}
    for model, changes in {
        "shared": {},
        "the true group": {"training.domains": harmed, "training.scale_to_subset": True},
        "shield": {"selection.method": "shield"},
    }.items():
        seeds = ({"training.seed": 1 + seed} for seed in range(arguments.seeds))
        each = [outcome_of(spec, keys | changes | seed, out).test for seed in seeds]
        aucs[model] = np.mean([own.by_domain["auc"][: len(harmed)] for own in each])
    fast = {"oracle.subsets": "estimated", "oracle.seeds": arguments.seeds}
    recommended = oracle_in_process(spec, keys | fast, out).recommended
    aucs["recommended"] = aucs["shared"] + recommended.gain[harmed].mean()  # over its own baseline
    print(name, {model: round(float(own - aucs["shared"]), 4) for model, own in aucs.items()})
