"""How often `shield` and the oracle's recommendation split domains that are all alike."""

import argparse
from collections import deque

from sdsp.data.loading import load_dataset
from sdsp.ledger.records import Proposal, Record, Trial
from sdsp.plans.complete_trial import chosen_in
from sdsp.plans.oracle.design import Design
from sdsp.plans.oracle.next_runs import NextRuns
from sdsp.plans.oracle.plan import config_of, oracle_spec
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("method", choices=["shield", "oracle"])
options.add_argument("domains", type=int)
options.add_argument("more", nargs="*", help="overrides, such as oracle.subsets=leave_one_out")
options.add_argument("--rows", type=int, default=2000, help="of each domain")
options.add_argument("--runs", type=int, default=20, help="each on data of its own")
options.add_argument("--first", type=int, default=101, help="the first run's seed")
arguments = options.parse_args()


def trained(config, data) -> Trial:
    reports = deque(run_training(config, data))
    history = [report.validation for report in reports]
    record = Record("complete", 0, history=history, outcome=reports[-1].outcome)
    return Trial(Proposal(0, "", config, {}), record)


def splits(seed: int) -> bool:
    names = [f"d{number}" for number in range(arguments.domains)]
    alike = {
        "data.source": "synthetic",
        "data.seed": seed,
        "data.users": 300,
        "data.items": 100,
        "data.domains": {name: {"rows": arguments.rows, "world": "a"} for name in names},
        "selection.method": "shield" if arguments.method == "shield" else "none",
        "training.seed": seed,
        "training.learning_rate": 0.01,
        "training.batch_size": 1024,
        "oracle.estimators": [],
    }
    spec = load_spec(alike, arguments.more)
    data = load_dataset(spec.settings())
    if arguments.method == "shield":
        return set(chosen_in(trained(spec.trial_config(names), data))) != {
            frozenset(range(len(names)))
        }
    spec, trials = oracle_spec(spec, names), {}
    design = Design.of(spec.settings(), len(names))
    while runs := [run for run in NextRuns.of(design, trials).wanted() if run not in trials]:
        trials |= {run: trained(config_of(run, spec, names), data) for run in runs}
    return bool(NextRuns.of(design, trials).routes)


count = 0
for done, seed in enumerate(range(arguments.first, arguments.first + arguments.runs), start=1):
    count += splits(seed)
    print(f"{arguments.method}, {arguments.domains} domains: {count} of {done} split", flush=True)
