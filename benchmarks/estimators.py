"""Each estimator of transfer against the oracle's decided gains, with its cost."""

import tempfile
from pathlib import Path

from common import as_init_would, cases_parser, public_data
from worlds import PLAIN, RECIPE, drawn, planted

import sdsp

arguments = cases_parser(__doc__, "runs/estimators").parse_args()
scratch = tempfile.TemporaryDirectory()
public = public_data(arguments.data.absolute(), Path(scratch.name))
CASES = {
    "planted-5": (
        planted(31, 12_000, 3000, 2, *drawn(31, 5)),
        RECIPE | {"model.embedding_width": 1, "oracle.seeds": 7},
    ),
    "planted-7": (
        planted(32, 15_000, 5000, 3, *drawn(32, 7)),
        RECIPE | {"model.embedding_width": 4},
    ),
    "planted-10": (
        planted(33, 10_000, 4000, 1, *drawn(33, 10)),
        PLAIN | {"model.embedding_width": 2},
    ),
    "ages": public["ages"][:2],
    "xmarket": ("xmarket", as_init_would(*public["xmarket"])),
}

for name, (spec, overrides) in CASES.items():
    if name.startswith(tuple(arguments.only) or ""):
        changes, out = overrides | {"oracle.subsets": "pairs"}, arguments.out / name
        result = sdsp.oracle(spec, changes, out=out, progress=False)
        scores = result.estimators
        # Against the default five seeds, however many were run. The distance takes a run for each.
        scores.loc[scores.estimator != "distance", "cost"] *= len(result.contrasts.seeds) / 5
        print(name, scores.round(3).to_string(index=False), sep="\n", flush=True)
