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
    "planted-5": (planted(11, 4000, 1000, 2, *drawn(11, 5)), PLAIN | {"model.embedding_width": 2}),
    "planted-8": (planted(12, 5000, 1500, 4, *drawn(12, 8)), RECIPE | {"model.embedding_width": 8}),
    "planted-10": (
        planted(13, 6000, 2000, 3, *drawn(13, 10)),
        RECIPE | {"model.embedding_width": 3},
    ),
    "ages": public["ages"][:2],
    "xmarket": ("xmarket", as_init_would(*public["xmarket"])),
}

for name, (spec, overrides) in CASES.items():
    if name.startswith(tuple(arguments.only) or ""):
        changes, out = overrides | {"oracle.subsets": "pairs"}, arguments.out / name
        result = sdsp.oracle(spec, changes, out=out, progress=False)
        print(name, result.estimators.round(3).to_string(index=False), sep="\n", flush=True)
