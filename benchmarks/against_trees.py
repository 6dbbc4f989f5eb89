"""`init` and `train` against LightGBM and logistic regression, as docs/history.md reports them."""

import json
import logging
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from common import cases_parser, json_from
from logs import drafted

import sdsp

options = cases_parser(__doc__, "runs/against-trees")
options.add_argument("--yardstick", type=Path, required=True, help="the script that fits rivals")
options.add_argument("--seeds", type=int, default=3)
options.add_argument("--test", action="store_true", help="show test rows too, to publish")
arguments = options.parse_args()
D, OUT = arguments.data.absolute(), arguments.out.absolute()
logging.disable(logging.WARNING)

COMPARED = [
    "xmarket",
    "amazon",
    "kuairand",
    "ebnerd",
    "douban",
    "movielens",
    "landmine",
    "wine",
    "acs",
]
SPLITS = ("validation", "test")[: 1 + arguments.test]


def remembered(name, work):
    if not (path := OUT / f"{name}.json").exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def ours(spec, changes, folder):
    began = time.process_time()
    found = sdsp.train(spec, changes, out=folder, progress=False).to_dict()
    figures = {"seconds": time.process_time() - began}
    for split in ("validation", "test"):
        figures[split] = found[split]["auc"]
        figures[f"{split}_within_domains"] = found[split]["auc_within_domains"]
    return figures


def rivals(name, draft):
    """On the rows, and with the features, of the drafted spec."""
    rows, roles = sdsp.read(draft.path), draft.to_dict()
    ids, moment = draft.settings.get("data.history", []), draft.settings.get("data.time")
    for column in draft.settings.get("data.per_domain", []):
        rows[column] = rows.domain.astype(str) + rows[column].astype(str)
    rows.assign(no_time=0).to_parquet(path := OUT / f"{name}-rows.parquet")
    others = [own for own in roles["categorical"] + roles["multi_valued"] if own not in ids]
    columns = ["--ids", *ids, "--categorical", *others, "--numeric", *roles["numeric"]]
    only = ["logistic", *(["trees_frozen", "trees_live"] if ids else ["trees"])]
    script = [sys.executable, arguments.yardstick, path, "--time", moment or "no_time"]
    return json_from([*script, *columns, "--test", "--only", *only])


for name in COMPARED:
    if arguments.only and not name.startswith(tuple(arguments.only)):
        continue
    draft = drafted(name, D, OUT)
    found = remembered(f"{name}-rivals", partial(rivals, name, draft))
    for refresh in ("never", "0s") if "data.history" in draft.settings else ("",):
        each = []
        for seed in range(1, arguments.seeds + 1):
            changes = {"training.seed": seed} | ({"data.refresh": refresh} if refresh else {})
            run = partial(ours, draft.path, changes, OUT / "trained" / name)
            each.append(remembered(f"{name}-{refresh}-{seed}", run))
        found[f"sdsp {refresh}"] = {
            key: statistics.fmean(own[key] for own in each) for key in each[0]
        }
    for model, figures in found.items():
        cells = [f"{figures[s + part]:.4f}" for s in SPLITS for part in ("", "_within_domains")]
        print("|", " | ".join([name, model, *cells, f"{figures['seconds']:.0f}"]), "|", flush=True)
