"""AUC with the default shortcuts against `training.exact=true`, paired by seed."""

import tempfile
from pathlib import Path

import numpy as np
from common import amazon_layout, cases_parser, outcome_of, with_interval

from sdsp.training import approximations

arguments = cases_parser(__doc__, "runs/shortcuts").parse_args()
data, scratch = arguments.data.absolute(), tempfile.TemporaryDirectory()
movielens, amazon = {"data.path": data / "ml-1m.zip"}, amazon_layout(data, Path(scratch.name))
douban, RATE = {"data.path": data / "douban"}, "training.learning_rate"
RATES = {"epnet": 0.01, "shared-bottom": 0.01, "ppnet": 0.01, "hamur": 0.001}  # as in Table 2
LAZY = {"training.batch_size": 1024}
CASES = {
    "MMOE+SDSP": ("movielens", movielens, 10),
    "PLE+SDSP": ("movielens", movielens | {"model.backbone": "ple"}, 5),
    **{
        name: ("movielens", movielens | {"model.backbone": name, RATE: rate}, 3)
        for name, rate in RATES.items()
    },
    **{
        f"{name}, rate {rate}, L2 {l2:g}": (
            name,
            layout | LAZY | {RATE: rate, "training.l2": l2},
            5,
        )
        for name, layout in {"amazon": amazon, "douban": douban}.items()
        for rate, l2 in [(0.01, 1e-5), (0.001, 1e-5), (0.01, 0)]
    },
}
large_table = approximations.LARGE_TABLE


def auc(spec: str, changes: dict) -> float:
    return outcome_of(spec, changes, arguments.out / spec).validation.overall["auc"]


print("| Case | Seeds | Exact | Default | Difference, with its 95% interval | Exact, seed SD |")
for name, (spec, changes, seeds) in CASES.items():
    if arguments.only and not name.startswith(tuple(arguments.only)):
        continue
    # Douban's table is small enough for plain updates, and here is made to take lazy ones.
    approximations.LARGE_TABLE = 0 if spec == "douban" else large_table
    exact, default = (
        np.array([auc(spec, changes | {"training.seed": seed + 1} | how) for seed in range(seeds)])
        for how in ({"training.exact": True}, {})
    )
    cells = f"{exact.mean():.4f} | {default.mean():.4f} | {with_interval(default - exact)}"
    print(f"| {name} | {seeds} | {cells} | {exact.std(ddof=1):.4f} |", flush=True)
