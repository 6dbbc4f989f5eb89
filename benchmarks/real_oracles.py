"""Oracles on drafted specs for public data: who gains by sharing, and how surely."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from common import cases_parser, oracle_in_process, seconds_of
from logs import drafted

PLUGIN = Path(__file__).with_name("pooled.py")
POOLED = [f"plugins={PLUGIN}", "model.backbone=pooled", "model.cross_fields=null"]
options = cases_parser(__doc__, "runs/real-oracles")
options.add_argument("--set", nargs="*", default=[], help="overrides, such as oracle.seeds=5")
options.add_argument("--pooled", action="store_true", help="with one network for all domains")
arguments = options.parse_args()
logging.disable(logging.WARNING)
pd.options.display.width, pd.options.display.max_columns = 160, 20

for name in arguments.only:
    spec = drafted(name, arguments.data.absolute(), arguments.out.absolute()).path
    changes = ["selection.method=none", *POOLED * arguments.pooled, *arguments.set]
    model = "pooled" if arguments.pooled else "drafted"
    result = oracle_in_process(spec, changes, arguments.out / f"{name}-{model}")
    print(f"## {name}: {len(result.records)} trainings, {seconds_of(result):.0f} s")
    print(result.sharing.round(4), *result.findings, sep="\n")
    if result.tables:
        widths = (result.transfer_high - result.transfer).to_numpy()
        print(f"median half-width of a leave-one-out gain: {np.nanmedian(widths):.4f}", flush=True)
