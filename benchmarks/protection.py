"""What `shield` and the recommended model recover of the oracle's gain, over ten paired seeds."""

import tempfile
from pathlib import Path

from common import as_init_would, cases_parser, public_data
from worlds import PLAIN, RECIPE, planted

import sdsp
from sdsp.plans.kind import kind_of

HARM = 0.01
arguments = cases_parser(__doc__, "runs/protection").parse_args()
scratch = tempfile.TemporaryDirectory()
public = public_data(arguments.data.absolute(), Path(scratch.name))
FEW = {"oracle.subsets": "leave_one_out"}
CLICKS = {"training.validation_interval": 0.25, "training.patience": 1, "training.batch_size": 1024}
CASES = {
    "planted-preset": ("planted", {"data.seed": 3}),
    "planted-rivals": (
        planted(21, 2000, 800, 3, (40, "a", 1), (60, "a", 0.9), (150, "a", 0.4), (80, "b", 1)),
        PLAIN | {"model.embedding_width": 2},
    ),
    "planted-recipe": (
        planted(22, 3000, 1000, 4, (50, "a", 1), (80, "a", 1), (200, "b", 1), (100, "noise", 1)),
        RECIPE | {"model.embedding_width": 4},
    ),
    "planted-clicks": (
        planted(23, 2000, 500, 1, (100, "a", 1), (150, "a", 0.9), (500, "a", 0.4)),
        PLAIN | CLICKS | {"model.embedding_width": 1},
    ),
    "planted-friends": (
        planted(24, 3000, 1000, 4, (15, "a", 1), (30, "a", 1), (60, "a", 1), (120, "a", 1)),
        RECIPE | FEW,
    ),
    **{
        name: (public[name][0], as_init_would(*public[name]) | more)
        for name, more in {"amazon": {}, "douban": {}, "kuairand": FEW, "xmarket": FEW}.items()
    },
    "movielens": public["movielens"][:2],
    "ages": ("movielens-ages", public["ages"][1] | FEW),
}
SHIELD = {"selection.method": "shield", "oracle.seeds": 10, "oracle.estimators": []}

print("| Data | Harmful gains | Harmed domains | Oracle | Shield | Recommended |", end=" ")
print("Shield, all domains | Recommended, all domains | Time |")
for name, (spec, overrides) in CASES.items():
    if not name.startswith(tuple(arguments.only) or ""):
        continue
    overrides = {k: v for k, v in overrides.items() if not k.startswith("selection.")} | SHIELD
    result = sdsp.oracle(spec, overrides, out=arguments.out / name, progress=False)
    table = result.domains.assign(recommended_gain=result.recommended.gain)
    harmed = table[(table.best_gain >= HARM) & (table.best_gain_verdict == "helps")]
    best = harmed.best_gain.mean()
    seconds = {"learned": 0, "baseline": 0}
    for trial in result.records:
        if (kind := kind_of(result.plan).name_of(trial).tags["kind"]) in seconds:
            seconds[kind] += sum(point.seconds for point in trial.record.history)
    cells = [
        name,
        (result.effects.verdict == "hurts").sum(),
        f"{len(harmed)} of {len(table)}",
        f"{best:+.4f}" if len(harmed) else "",
        f"{harmed.method_gain.mean() / best:.0%}" if len(harmed) else "",
        f"{harmed.recommended_gain.mean() / best:.0%}" if len(harmed) else "",
        result.tables.learned.over_sharing[1].text(),
        result.recommendation.mean.text(),
        f"{seconds['learned'] / seconds['baseline']:.0f}x",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
