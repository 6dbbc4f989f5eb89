"""Whether an oracle's intervals hold the true gain, with real trainings on fresh draws of data.

Every draw is a new sample of one planted world. A gain's true value is its mean over all the other
draws, and it is exactly zero for the coin flips.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from common import oracle_in_process

import sdsp

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("split", choices=["random", "time"])
options.add_argument("--draws", type=int, default=30)
options.add_argument("--world", type=int, default=41, help="the generator's seed")
options.add_argument("--out", type=Path, default="runs/fresh-draws", help="a second run resumes")
arguments = options.parse_args()
logging.disable(logging.WARNING)

MOST_DRAWS = 200
DOMAINS = {
    "small": (1200, "a", 1),
    "large": (5000, "a", 0.9),
    "coin flips": (1500, "noise", 1),
}
WORLD = {
    "data.source": "synthetic",
    "data.seed": arguments.world,
    "data.users": 150,
    "data.items": 60,
    "data.domains": {
        name: {"rows": rows * MOST_DRAWS, "world": world, "likeness": likeness}
        for name, (rows, world, likeness) in DOMAINS.items()
    },
}
SPEC = {
    "data.source": "table",
    "data.domain": "domain",
    "data.label": "label",
    "data.user": "user",
    "data.categorical": ["user", "item"],
    "data.split": arguments.split,
    "selection.method": "none",
    "training.learning_rate": 0.01,
    "training.batch_size": 512,
    "training.averaging": 0.25,
    "training.patience": 3,
    "training.patience_steps": 50,
} | ({"data.time": "moment"} if arguments.split == "time" else {})

out = arguments.out.absolute() / f"{arguments.split}-{arguments.world}"
out.mkdir(parents=True, exist_ok=True)
rows, found = sdsp.read(WORLD).drop(columns="split"), []
for draw in range(arguments.draws):
    own = rows[draw::MOST_DRAWS]
    moments = np.random.default_rng(draw).permutation(len(own)) + 1
    own.assign(moment=moments).to_parquet(path := out / f"{draw}.parquet")
    changes = {"data.path": path, "training.seed": 1 + 20 * draw}
    result = oracle_in_process(SPEC, changes, out / str(draw))
    sharing = result.sharing.reset_index().assign(measure="sharing", source="")
    found.append(pd.concat([sharing, result.effects.query("measure != 'shapley'")]))

table = pd.concat(found, ignore_index=True)
gains = table.groupby(["measure", "domain", "source"]).gain
truth = (gains.transform("sum") - table.gain) / (arguments.draws - 1)
truth = truth.where(table.domain != "coin flips", 0)
table["covered"] = (table.low <= truth) & (truth <= table.high)
table["called"] = table.verdict.isin(["helps", "hurts"])
table["false call"] = table.called & (np.sign(table.gain) != np.sign(truth))
table["half-width"] = table.high - table.gain
columns = ["covered", "called", "false call", "half-width"]
print(table.groupby("measure")[columns].mean().round(4), table[columns].mean().round(4), sep="\n")
print("gains:", len(table), "false calls where the truth is zero:", table.called[truth == 0].mean())
