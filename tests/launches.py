"""The launches that wrote plans/released, under the last release with numerics 1."""

import pandas as pd
from logs import BRIEF, COLUMNS, click_log

ALIKE = {
    "data.source": "synthetic",
    "data.domains": {name: {"rows": 700, "world": "a"} for name in "abc"},
    "data.users": 20,
    "data.items": 15,
    "data.seed": 10,
    "model.embedding_width": 2,
    "selection.method": "none",
    "training.learning_rate": 0.03,
    "training.batch_size": 128,
    "training.patience": 1,
    "oracle.seeds": 1,
    "oracle.estimators": [],
    "search.trials": 3,
    "search.finalists": 2,
    "search.finalist_seeds": 2,
    "search.space.training.learning_rate": {"low": 0.003, "high": 0.05, "log": True},
}
GRID = ALIKE | {"search.space.training.learning_rate": [0.01, 0.03], "search.finalists": 0}
FIGURE = {"reproduce.seeds": 1, "reproduce.rates": [], "training.max_epochs": 2}


def doubled():
    log = pd.concat([click_log(300)] * 2, ignore_index=True)
    return COLUMNS | BRIEF | {"data.path": log, "model.embedding_width": 2}


def launches(sdsp, out):
    """By the name of the plan."""
    quiet = {"out": out, "progress": False}
    return {
        "train": lambda: sdsp.train(ALIKE, **quiet),
        "doubled": lambda: sdsp.train(doubled(), **quiet),
        "grid": lambda: sdsp.sweep(GRID, plan="grid", **quiet),
        "sweep": lambda: sdsp.sweep(ALIKE, **quiet),
        "oracle": lambda: sdsp.oracle(ALIKE, **quiet),
        "figure": lambda: sdsp.reproduce("table3", FIGURE, spec=ALIKE, **quiet),
    }
