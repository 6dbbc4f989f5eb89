"""How often the oracle's tests tell apart two sets of real trainings that differ only in seed."""

import argparse

import numpy as np
from joblib import Parallel, delayed

from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.stats.auc import auc_influence
from sdsp.stats.intervals import GROUPS, Estimates
from sdsp.stats.verdicts import verdicts
from sdsp.trials.run import run_training

SHARE_EVERYTHING = {"selection.method": "none", "training.checkpoint": "per_domain"}
SHARE_EVERYTHING["training.exact"] = True


def trained(config, data, rows):
    """Each domain's test AUC, and its users' influence on it."""
    *_, last = run_training(config, data)
    edges = np.cumsum(data.summary.rows["test"][:-1])
    columns = (np.split(c, edges) for c in (rows.labels, last.test_logits, rows.users % GROUPS))
    influences = [auc_influence(*domain, GROUPS) for domain in zip(*columns, strict=True)]
    return last.outcome.test.by_domain["auc"], influences


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("spec")
    options.add_argument("overrides", nargs="*")
    options.add_argument("--trainings", type=int, default=30)
    options.add_argument("--draws", type=int, default=2000)
    arguments = options.parse_args()
    spec = load_spec(arguments.spec, arguments.overrides)
    data = load_dataset(spec.settings())
    rows = data.held_out
    seeds = ({"training.seed": seed} | SHARE_EVERYTHING for seed in range(arguments.trainings))
    configs = [spec.trial_config(data.encoder.domains, changes) for changes in seeds]
    results = Parallel(n_jobs=-1)(delayed(trained)(config, data, rows) for config in configs)
    aucs, influences = (np.array(part) for part in zip(*results, strict=True))
    groups, random = (influences[0] != 0).sum(-1), np.random.default_rng(0)
    for size in (2, 3, 5, 10):
        excluded, called = [], []
        for _ in range(arguments.draws):
            a, b = random.choice(len(aucs), (2, size), replace=False)
            pairs = zip(aucs[a] - aucs[b], influences[a] - influences[b], strict=True)
            gains = Estimates.of(pairs, groups)
            calls = verdicts(gains, spec.oracle.margin, spec.oracle.false_discovery_rate)
            excluded.append(np.mean(abs(gains.mean) > gains.half_width()))
            called.append(np.isin(calls, ["helps", "hurts"]).any())
        print(
            f"{size} seeds a side: {np.mean(excluded):.1%} of intervals exclude zero, and "
            f"{np.mean(called):.1%} of comparisons call a win or a loss in any domain"
        )


if __name__ == "__main__":
    main()
