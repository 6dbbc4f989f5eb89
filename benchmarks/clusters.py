"""Thirty planted domains in a few worlds: are the worlds found, and are pairwise gains ranked?"""

import argparse
import json
import logging
from collections import deque
from itertools import combinations
from pathlib import Path

import numpy as np
from common import oracle_in_process, seconds_of
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score
from worlds import RECIPE

from sdsp.config.trial import FOLD
from sdsp.data.loading import load_dataset
from sdsp.plans.oracle.estimators import spearman
from sdsp.plans.oracle.plan import plain_spec
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training

CASES = {  # users, items, worlds, the rows and likenesses that domains draw, and the model
    "three worlds": (400, 150, 3, [1500, 2500, 5000], [1, 0.95, 0.85], {}),
    "four worlds": (250, 200, 4, [1200, 3000, 4000], [1, 0.9], RECIPE),
}
options = argparse.ArgumentParser(description=__doc__)
options.add_argument("case", choices=CASES)
options.add_argument("--seed", type=int, default=72)
options.add_argument("--pairs", type=int, default=35, help="to measure, of the 435")
options.add_argument("--out", type=Path, default="runs/clusters", help="a second run resumes")
arguments = options.parse_args()
logging.disable(logging.WARNING)

users, items, count, sizes, likenesses, model = CASES[arguments.case]
random = np.random.default_rng(arguments.seed)
worlds = random.permutation(np.arange(30) % count)
domains = {
    f"d{d}": {
        "rows": random.choice(sizes).item(),
        "world": f"w{world}",
        "likeness": random.choice(likenesses).item(),
    }
    for d, world in enumerate(worlds)
}
spec = model | {
    "data.source": "synthetic",
    "data.seed": arguments.seed,
    "data.users": users,
    "data.items": items,
    "data.domains": domains,
    "model.most_experts": 4,
    "selection.warmup": 1,
    "selection.interval": 1,
    "training.learning_rate": 0.01,
    "training.batch_size": 1024,
    "training.patience": 3,
}
out = arguments.out / f"{arguments.case}-{arguments.seed}"
result = oracle_in_process(spec, {"oracle.subsets": "estimated", "oracle.seeds": 5}, out)


def seconds_with(size):
    def kept(trial):
        config = trial.proposal.config
        return config.fold and not config.method.learns and size(len(config.trained([*domains])))

    return seconds_of(result, kept)


one = seconds_with(lambda size: size == 30) / 5
print(result.grouping.finding)
print(f"adjusted Rand index {adjusted_rand_score(worlds, result.grouping.numbers):.2f}")
print(
    f"in trainings: finding {seconds_with(lambda size: size == 1) / one:.1f}, with the test "
    f"{seconds_with(lambda size: True) / one:.1f}, all {seconds_of(result) / one:.1f}"
)

checked = plain_spec(
    load_spec(spec, {"selection.method": "none", "training.scale_to_subset": True})
)
data, store = load_dataset(checked.settings()), out / "measured.json"
known = json.loads(store.read_text()) if store.exists() else {}


def scores(subset, seed):
    """On a fold that the oracle did not draw."""
    if (key := f"{subset} {seed}") not in known:
        own = {"training.domains": [f"d{d}" for d in subset], "training.seed": 100 + seed}
        config = checked.trial_config([*domains], own) | {FOLD: [5 + seed, 5]}
        known[key] = deque(run_training(config, data), 1)[0].outcome.test.by_domain["auc"]
        store.write_text(json.dumps(known))
    return known[key]


pairs = random.permutation([*combinations(range(30), 2)])[: arguments.pairs].tolist()
cells = [*pairs, *(pair[::-1] for pair in pairs)]
gains = [[scores(sorted((d, j)), s)[d] - scores([d], s)[d] for d, j in cells] for s in range(6)]
first, second = np.mean(gains[:3], 0), np.mean(gains[3:], 0)
between = spearmanr(first, second).statistic
print(f"Spearman between two measurements of {len(cells)} gains: {between:.2f}")
rows = np.array(data.summary.rows["train"])
for name, guess in {
    "swaps": result.estimates["swaps"]["pairwise"].to_numpy(),
    "SDSP's distance": -result.distances.to_numpy(),
    "the size rule": rows / rows[:, None],
}.items():
    found = np.mean([spearman(guess[*np.transpose(cells)], own) for own in (first, second)])
    print(f"{name}: {found:.2f}, which is {found / between:.0%} of that")
