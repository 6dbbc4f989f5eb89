"""How often `shield` and the oracle's recommendation split domains that are all alike."""

import argparse
import tempfile
from pathlib import Path

from common import oracle_in_process

import sdsp

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("method", choices=["shield", "oracle"])
options.add_argument("domains", type=int)
options.add_argument("more", nargs="*", help="overrides, such as oracle.subsets=leave_one_out")
options.add_argument("--rows", type=int, default=2000, help="of each domain")
options.add_argument("--runs", type=int, default=20, help="each on data of its own")
options.add_argument("--first", type=int, default=101, help="the first run's seed")
arguments = options.parse_args()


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
        "model.most_experts": 4,
    }
    with tempfile.TemporaryDirectory() as out:
        if arguments.method == "shield":
            selected = sdsp.train(alike, arguments.more, out=out, progress=False).winner.selected
            return any(own != names for own in selected.values())
        return bool(oracle_in_process(alike, arguments.more, Path(out)).next_runs.routes)


count = 0
for done, seed in enumerate(range(arguments.first, arguments.first + arguments.runs), start=1):
    count += splits(seed)
    print(f"{arguments.method}, {arguments.domains} domains: {count} of {done} split", flush=True)
